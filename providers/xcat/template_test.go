package xcat_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/converge/converge/engine/inventory"
	"github.com/converge/converge/providers/xcat"
)

const tables = `
-- nodelist.csv --
#node,groups,zonename
n1,compute
n2,"power,compute",closed
sn1,service
mn
-- site.csv --
#key,value
master,mn
domain,it's
-- zone.csv --
#zonename,sshbetweennodes,defaultzone
open,yes,yes
closed,no
-- hosts.csv --
#node,ip
compute,|10.0.0.($1)|
mn,10.0.0.254
-- noderes.csv --
#node,xcatmaster,routenames,monserver
n2,elsewhere,,"mon,mon-eth"
compute,,"r1,nowhere"
-- routes.csv --
#routename,net,mask,gateway,ifname
r1,10.1.0.0,16,,eth0
-- nodetype.csv --
#node,arch,provmethod
power,ppc64
compute,x86_64,image
-- osimage.csv --
#imagename,provmethod,postscripts,environvar
image,netboot,"ntp -s,syslog","A=b c"
-- linuximage.csv --
#imagename,pkgdir,pkglist,otherpkglist
image,/install/os,"/install/postscripts/lists/os,/opt/elsewhere",lists/other
-- postscripts.csv --
#node,postscripts,postbootscripts
xcatdefaults,"syslog, ntp",otherpkgs
n1,"ntp,own a=$b;c it's",syslog
-- networks.csv --
#mask,net,gateway,comments,disable
255.0.0.0,10.0.0.0,10.0.0.1,it's
255.0.0.0,11.0.0.0,,,1
-- mac.csv --
#node,mac
n1,00:00:00:00:00:01|0a0b0c0d0e0f|00:00:00:00:00:03!bmc
n2,00:00:00:00:00:01!n2|00:00:00:00:00:02
-- chain.csv --
#node,currstate
n1,netboot image
-- servicenode.csv --
#node
service
-- cfgmgt.csv --
#node,cfgserver,roles
compute,sn1,web
-- passwd.csv --
#key,username,password
system,root,swordfish
-- ipmi.csv --
#node,password
n1,hunter2
-- nodepos.csv --
#node,room
n1,"' "" \ $(exit 1) ` + "`exit 1`" + ` $NODE #IPADDR#
# postscripts-start-here
exit 1"
-- lists/os --
bash  # a shell
#INCLUDE:more#
-- lists/more --
#ENV:K=v#
vim
-- lists/other --
one
#NEW_INSTALL_LIST#
two
-- extra --
A=$NODE

B=2
-- greedy --
tabdump(passwd)
`

// load returns a template over the tables; without text, the default one.
func load(t testing.TB, text string) (*xcat.Template, error) {
	t.Helper()
	archive := txtar.Parse([]byte(tables))
	if text != "" {
		archive.Files = append(archive.Files, txtar.File{Name: inventory.TemplateName, Data: []byte(text)})
	}
	folder, err := txtar.FS(archive)
	inv := inventory.New("")
	if mistakes := inv.LoadTables(folder, "tables"); err != nil || mistakes != nil {
		t.Fatal(err, mistakes)
	}
	return xcat.Load(xcat.Site{
		Inventory: inv, Folder: folder, Resolve: func(name string) string { return "dns:" + name },
		Function: func(name string) (xcat.Function, error) {
			if name != "echo" {
				return nil, fs.ErrNotExist
			}
			return func(node, argument string) (string, bool, error) {
				return node + " " + argument, argument == "secret", nil
			}, nil
		},
	})
}

func render(t *testing.T, text, node string) (*xcat.Template, xcat.Script) {
	t.Helper()
	template, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	script, err := template.Render(node)
	if err != nil {
		t.Fatal(err)
	}
	return template, script
}

// pairs returns each assignment with its export line.
func pairs(assignments ...string) (text string) {
	for _, assignment := range assignments {
		name, _, _ := strings.Cut(assignment, "=")
		text += fmt.Sprintf("%s\nexport %s\n", assignment, name)
	}
	return text
}

var tokens = []struct{ node, template, want string }{
	{"n1", "\ufeff## gone\r\n# $NODE ${NODE} $NODE-bmc $NODESETSTATE $PATH #OTHER#\r\n", "# n1 ${NODE} n1-bmc $NODESETSTATE $PATH #OTHER#\n"},
	{"n1", "$NTYPE $NSETSTATE $ENABLESSHBETWEENNODES $ZONENAME $MACADDRESS", "compute netboot 'YES' 'open' 0a:0b:0c:0d:0e:0f"},
	{"n2", "$NTYPE $NSETSTATE $ENABLESSHBETWEENNODES $ZONENAME $MACADDRESS", "compute  'NO' 'closed' 00:00:00:00:00:01"},
	{"sn1", "$NTYPE #IPADDR#", "service dns:sn1"},
	{"mn", "$NTYPE", "MN"},
	{"n1", "#IPADDR# #MASTER_IP_ADDR#", "10.0.0.1 10.0.0.254"},
	{"n2", "#MASTER_IP_ADDR# #TABLE:noderes:$NODE:nfsserver#", "dns:elsewhere 'elsewhere'"},
	{"n1", "#TABLE:noderes:$NODE:xcatmaster# #TABLE:none:$NODE:x# #TABLE:site:key=master:value#", "'mn' '' 'mn'"},
	{"n1", "#TABLEBLANKOKAY:hosts:$NODE:ip#", "#TABLEBLANKOKAY:hosts:n1:ip#"},
	{"n1", "#Subroutine:xCAT::Template::enablesshbetweennodes:$NODE# #Subroutine:xCAT::Postage::getnodesetstate:$NODE#", "'YES' netboot"},
	{"n1", "#Subroutine:My::Module::echo:$NODE:x#", "n1 n1:x"},
	{"n1", "#INCLUDE:/install/postscripts/extra#\n#INCLUDE:absent#\n", "A=n1\nB=2\n\n"},
	{"n1", "#SITE_TABLE_ALL_ATTRIBS_EXPORT#", pairs(`DOMAIN='it'\''s'`, "SITEMASTER='mn'")},
	{"n1", "#ROUTES_VARS_EXPORT#", pairs("ROUTE_r1='10.1.0.0,16,,eth0'")},
	{"n1", "#MONITORING_VARS_EXPORT#", pairs("MONSERVER='mn'", "MONMASTER='mn'")},
	{"n2", "#MONITORING_VARS_EXPORT#", pairs("MONSERVER='mon'", "MONMASTER='mon-eth'")},
	{"n1", "#OSIMAGE_VARS_EXPORT#", pairs("OSPKGDIR='/install/os'", "A='b c'", "ENVLIST='K=v'", "OSPKGS='bash,vim'",
		"OTHERPKGS1='one'", "OTHERPKGS2='two'", "OTHERPKGS_INDEX=2", "NOSYNCFILES=1")},
	{"n1", "#NETWORK_FOR_DISKLESS_EXPORT##VLAN_VARS_EXPORT##CFGMGTINFO_EXPORT#", ""},
	{"n2", "#NETWORK_FOR_DISKLESS_EXPORT#", pairs("NETMASK=255.0.0.0", "GATEWAY=10.0.0.1")},
	{"sn1", "#CFGMGTINFO_EXPORT##OSIMAGE_VARS_EXPORT#", pairs("CFGCLIENTLIST='n1,n2'", "HASHn1roles='web'", "HASHn2roles='web'")},
	{"n1", "tabdump(networks)", pairs("NETWORKS_LINES=1", "NETWORKS_LINE1='netname=||net=10.0.0.0||mask=255.0.0.0||mgtifname=||gateway=10.0.0.1||"+
		"dhcpserver=||tftpserver=||nameservers=||ntpservers=||logservers=||dynamicrange=||staticrange=||staticrangeincrement=||"+
		"nodehostname=||ddnsdomain=||vlanid=||domain=||mtu=||disable=||comments='")},
	{"n1", "tabdump(site)\ntabdump(cfgmgt)\n tabdump(routes)", "\n\n tabdump(routes)"},
	{"n1", "#INCLUDE_POSTSCRIPTS_LIST#", `# defaults-postscripts-start-here
syslog
ntp
# defaults-postscripts-end-here
# osimage-postscripts-start-here
ntp -s
# osimage-postscripts-end-here
# node-postscripts-start-here
own a='$b;c' 'it'\''s'
# node-postscripts-end-here
`},
}

func TestTokens(t *testing.T) {
	for _, tt := range tokens {
		_, script := render(t, tt.template, tt.node)
		if diff := cmp.Diff(tt.want, string(script.Text)); diff != "" || script.Private {
			t.Errorf("%q for %s, private %t (-want +got):\n%s", tt.template, tt.node, script.Private, diff)
		}
	}
}

func TestValuesStayText(t *testing.T) {
	const room = "' \" \\ $(exit 1) `exit 1` $NODE #IPADDR#\n# postscripts-start-here\nexit 1"
	const token = "#TABLE:nodepos:$NODE:room#"
	template, script := render(t, "# it's "+token+"\nprintf '%s|' "+token+` "\"`+token+`" '`+token+"'\n", "n1")
	program, err := template.Split("n1", script)
	output, failure := exec.Command("bash", "-ec", program.Preamble).CombinedOutput()
	if diff := cmp.Diff(room+`|"`+room+"|"+room+"|", string(output)); diff != "" || errors.Join(err, failure) != nil {
		t.Errorf("%v, %v (-want +got):\n%s", err, failure, diff)
	}
}

func TestPrivateScripts(t *testing.T) {
	for text, secrets := range map[string][]string{
		"tabdump(passwd)":                    {"swordfish"},
		"#TABLE:passwd:key=system:username#": nil,
		"#TABLE:ipmi:$NODE:password#":        {"hunter2"},
		"#Subroutine:echo:secret#":           {"n1 secret"},
	} {
		if _, script := render(t, text, "n1"); !script.Private || !cmp.Equal(secrets, script.Secrets) {
			t.Errorf("%s: private is %t, with the secrets %q", text, script.Private, script.Secrets)
		}
	}
}

func TestLists(t *testing.T) {
	const fromTables = "[syslog ntp ntp -s own a=$b;c it's] [otherpkgs syslog] [ntp -s]"
	for text, want := range map[string]string{
		"":    fromTables,
		"A=1": fromTables,
		"# postscripts-start-here\nfirst $NODE\n#INCLUDE_POSTSCRIPTS_LIST#\n# postscripts-end-here\n" +
			"# postbootscripts-start-here\n# postbootscripts-end-here\n": "[first n1 syslog ntp ntp -s own a=$b;c it's] [] [ntp -s]",
	} {
		template, script := render(t, text, "n1")
		program, err := template.Split("n1", script)
		section, _ := program.Section("osimage-postscripts-start-here")
		got := fmt.Sprint(program.List(xcat.Postscripts), program.List(xcat.Postbootscripts), section)
		if diff := cmp.Diff(want, got); diff != "" || err != nil || strings.Contains(program.Preamble, "\nsyslog") {
			t.Errorf("%q: %v (-want +got):\n%s\n%s", text, err, diff, program.Preamble)
		}
	}
}

var mistakes = map[string]string{
	"tabdump(0)":                    "mypostscript.tmpl:1: tabdump(0) names no table",
	"## one\n#TABLE:hosts:ip#":      "mypostscript.tmpl:2: #TABLE:hosts:ip#: write #TABLE:table:$NODE:column#",
	"#TABLE:hosts:n2:ip#":           "the key must be $NODE",
	"#Subroutine:A::echo#":          "write #Subroutine:name:argument#",
	"#Subroutine:absent:$NODE#":     "mypostscript.tmpl:1: #Subroutine:absent:$NODE#: file does not exist",
	"#INCLUDE:/etc/hosts#":          "outside the folder",
	"#INCLUDE:greedy#":              "only the template itself may read passwd",
	"# postscripts-start-here\nA=1": `lacks the line "# postscripts-end-here"`,
}

func takeApart(t testing.TB, text string) (xcat.Program, error) {
	template, err := load(t, text)
	if err != nil {
		return xcat.Program{}, err
	}
	script, err := template.Render("n1")
	program, malformed := template.Split("n1", script)
	return program, errors.Join(err, malformed)
}

func TestMistakes(t *testing.T) {
	for text, want := range mistakes {
		if _, err := takeApart(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: the error is %v, want %q", text, err, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, tt := range tokens {
		f.Add(tt.template)
	}
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		program, err := takeApart(t, text)
		if err != nil && !strings.Contains(err.Error(), inventory.TemplateName) {
			t.Errorf("%q has no place", err)
		}
		for _, entry := range program.Entries {
			if len(entry.Words) == 0 || entry.List == "" {
				t.Errorf("the entry %#v is incomplete", entry)
			}
		}
	})
}
