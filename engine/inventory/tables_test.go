package inventory

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// files has the text of each table by its name.
type files map[string]string

func (f files) load() (*Inventory, error) {
	folder := fstest.MapFS{}
	for name, text := range f {
		folder[name+".csv"] = &fstest.MapFile{Data: []byte(text)}
	}
	inv := New("")
	var errs []error
	for _, err := range inv.LoadTables(folder, "tables") {
		errs = append(errs, err)
	}
	return inv, errors.Join(errs...)
}

func (f files) mustLoad(t testing.TB) *Inventory {
	t.Helper()
	inv, err := f.load()
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func cluster() files {
	return files{
		"nodelist": `#node,groups,status,disable
n1,"rack1,compute",booted
n2,"rack2, compute",,0
n3,"rack2,compute",,NO
n4,compute,,1
spare,compute
compute,,failed,yes
sn1,service`,
		"noderes": `#node,installnic,xcatmaster,netboot,routenames,comments,disable
n1,eth1
n2,eth9,,,,,1
rack1,,sn1,,"r1,+=NEXTRECORD"
compute,eth0,mn,xnba,"r2+=NEXTRECORD","|not (a regex|"`,
		"nodetype":    "#node,arch\nrack2,ppc64le\ncompute,x86_64\n",
		"postscripts": "#node,postscripts,postbootscripts\nxcatdefaults,syslog\nn1,a,x;y\nrack1,\"b,a\",y\ncompute,c,|z($1)|\n",
		"site":        "#key,value\nhierarchicalattrs,\"postscripts,postbootscripts:;\"\nexcludenodes,\"spare,gone\"\nmaster,mn\n",
		"nodegroup":   "#groupname,grouptype,wherevals\npower,dynamic,nodetype.arch==ppc64le::nodelist.node!=n3\nempty,static\n",
		"hosts":       "#node,ip,hostnames\ncompute,|10.0.0.($1)|\nsn1,10.9.9.9,\"sn1-eth mn\"\n",
		"nics":        "#node,nicips\ncompute,\"eth0!|n(.)|(ipadd(10,0,0,0,$1,0,0))|,eth1!10.1.1.1|10.1.1.2,ib0!|10.2.0.($1)|\"\n",
		"ipmi":        "#node,password\nn1,first-secret\nn2,second-secret\nrack2,rack-secret\n",
		"cfgmgt":      "#node,cfgserver,roles\nrack2,n1,web\n",
		"passwd":      "#key,username,password\nsystem,root,root-secret\nipmi,admin,bmc-secret\n",
	}
}

func valueOf(t testing.TB, inv *Inventory, node, attribute string) string {
	t.Helper()
	a, err := inv.ParseAttribute(attribute)
	if err != nil {
		t.Fatal(err)
	}
	value, err := inv.Value(node, a)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestValues(t *testing.T) {
	inv := cluster().mustLoad(t)
	declare(t, inv, "n7,n3", "rack1")
	for _, tt := range []struct{ node, attribute, want string }{
		{"n1", "noderes.installnic", "eth1"},
		{"n1", "noderes.xcatmaster", "sn1"},
		{"n1", "noderes.netboot", "xnba"},
		{"n1", "noderes.routenames", "r1,r2"},
		{"n1", "noderes.comments", "|not (a regex|"},
		{"n2", "noderes.installnic", "eth0"},
		{"n2", "noderes.node", "n2"},
		{"sn1", "noderes.node", ""},
		{"n1", "postscripts.postscripts", "a,b,c"},
		{"n1", "postscripts.postbootscripts", "x;y;z1"},
		{"n2", "nodelist.status", ""},
		{"n2", "nics.nicips", "eth0!10.0.0.2,eth1!10.1.1.1|10.1.1.2,ib0!10.2.0.2"},
		{"n3", "groups", "rack2,compute,rack1"},
		{"n3", "noderes.xcatmaster", "mn"},
		{"n7", "noderes.xcatmaster", "sn1"},
	} {
		if diff := cmp.Diff(tt.want, valueOf(t, inv, tt.node, tt.attribute)); diff != "" {
			t.Errorf("%s of %s (-want +got):\n%s", tt.attribute, tt.node, diff)
		}
	}
}

func TestRangesOverTables(t *testing.T) {
	inv := cluster().mustLoad(t)
	readFile := func(name string) ([]byte, error) {
		if text, ok := map[string]string{"list": "\ufeff# a comment\r\nn1: up\r\n\r\n^list\n-n1\nrack2 x", "bad": "n1\nn[\n"}[name]; ok {
			return []byte(text), nil
		}
		return nil, errors.New("no such file")
	}
	for _, tt := range []struct{ nodeRange, want, mistake string }{
		{"all", "n1 n2 n3 sn1", ""},
		{"spare,empty", "", ""},
		{"power", "n2", ""},
		{"nodetype.arch==ppc64le", "n2 n3", ""},
		{"nodetype.arch = x86_64 , sn1", "n1 sn1", ""},
		{"nodetype.arch!=ppc64le@compute", "n1", ""},
		{"nodetype.arch==", "sn1", ""},
		{"(groups=~/rack(1|9)/),sn1", "n1 sn1", ""},
		{"all,-groups!~rack", "n1 n2 n3", ""},
		{"groups==rack1", "", ""},
		{"hosts.ip=10.0.0.3", "", "hosts.csv:2: the regex attribute in the column ip, for spare: there is no capture $1"},
		{"^list,-n3", "n1 n2", ""},
		{"n4", "", "unknown nodes or groups: n4"},
		{"^none", "", "column 2: no such file"},
		{"^bad", "", `bad:2: node range "n[", column 2`},
		{"n1,nodetype.os=x", "", `column 4: the table nodetype has no column "os"`},
		{"site.key=x", "", "are not about nodes"},
	} {
		got, err := inv.SelectWithFiles(tt.nodeRange, readFile)
		if (err != nil) != (tt.mistake != "") || err != nil && !strings.Contains(err.Error(), tt.mistake) {
			t.Errorf("%s: the error is %v, want %q", tt.nodeRange, err, tt.mistake)
		} else if diff := diffNames(tt.want, got); diff != "" && err == nil {
			t.Errorf("%s (-want +got):\n%s", tt.nodeRange, diff)
		}
	}
	if diff := cmp.Diff([]string{"rack2", "compute", "power"}, inv.Groups("n2")); diff != "" {
		t.Error(diff)
	}
}

func savedForms() map[string]string {
	const dumped = "#node,groups,comments,disable\n\"n1\",\"a,b\",\"5\"\" é\",\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("#node\tgroups\tcomments\tdisable\r\nn1\ta,b\t\"5\"\" é\"\r\n")
	return map[string]string{
		"tabdump":          dumped,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(dumped, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(dumped, "\n", "\r"),
		"UTF-16 and tabs":  wide,
		"semicolons":       "sep=;\n#node;groups;comments\nn1;a,b;\"5\"\" é\"",
		"quoted and blank": "\n,,,,\n\"#Node\", \"Groups \",comments,,\n,,,,\n n1 , \"a,b\",\"5\"\" é\",,\n",
		"reordered":        "comments;groups;#node\n\"5\"\" é\";a,b;n1\n",
	}
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	for form, text := range savedForms() {
		got := files{"NodeList": text}.mustLoad(t).Table("nodelist").Rows()
		if diff := cmp.Diff([]map[string]string{{"node": "n1", "groups": "a,b", "comments": `5" é`}}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", form, diff)
		}
	}
}

var tableMistakes = []struct{ table, text, want string }{
	{"hosts", "", "tables/hosts.csv: the file is empty"},
	{"hosts", "My hosts\n#node,ip\n", "hosts.csv:1: the first row must be the header"},
	{"hosts", "#node,,ip\n", "hosts.csv:1: cell 2 of the header"},
	{"hosts", "#node,ip,IP\n", "hosts.csv:1: the header has the column ip twice"},
	{"hosts", "#node,ip\n\nn1,a,b\n", "hosts.csv:3: the row has 3 cells"},
	{"hosts", "#node,ip\nn1,5\"\n", "hosts.csv:2: column 5 has a stray"},
	{"hosts", "#node,ip\nn1,\"a\nn2,b\n", "hosts.csv:2: a quote in this row is not closed"},
	{"hosts", "#node,ip\n#n1,a\n", "hosts.csv:2: only the header starts"},
	{"hosts", "#node,ip\nn1,\"a\nb\"\nn1\n", `hosts.csv:4: "n1" already has a row, on line 2`},
	{"hosts", "#node,ip\n,a\n", "hosts.csv:2: the column node is empty"},
	{"hosts", "#node,ip\nn\x001\n", "hosts.csv:2: this is not text"},
	{"hosts", "#node,ip\nunused,|(|x|\n", "hosts.csv:2: the regex attribute in the column ip: error parsing regexp"},
	{"ipmi", "#node,password\nn1,|(hidden|\n", "ipmi.csv:2: the column password has the form of a regex attribute"},
	{"nics", "#node,nicips\nn1,eth0!|x\n", `nics.csv:2: the regex attribute in the column nicips: "|" is not closed`},
	{"nodelist", "#name\n", "nodelist.csv:1: the header has no column node"},
	{"nodelist", "#node\n../n1\n", `nodelist.csv:2: node "../n1" cannot be used`},
	{"nodelist", "#node,groups\nn1,a b\n", `nodelist.csv:2: group "a b" cannot be used`},
	{"nodegroup", "#groupname,wherevals\ng,arch\n", "nodegroup.csv:2: wherevals:"},
	{"site", "#key,value\nexcludenodes,^file\n", "site.csv:2: excludenodes: node range \"^file\", column 1"},
	{"site", "#key,value\na,1\na,2\n", "site.csv:3: the key"},
}

func TestTableMistakes(t *testing.T) {
	for _, tt := range tableMistakes {
		if _, err := (files{tt.table: tt.text}).load(); err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%q: the error is %v, want %q", tt.text, err, tt.want)
		}
	}
}

func FuzzTable(f *testing.F) {
	for text := range maps.Values(savedForms()) {
		f.Add("nodelist", text)
	}
	for name, text := range cluster() {
		f.Add(name, text)
	}
	for _, tt := range tableMistakes {
		f.Add(tt.table, tt.text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		inv, err := files{name: text}.load()
		table := inv.Table(name)
		if err != nil || table == nil || strings.Contains(text, "\r") {
			return
		}
		again, mistake := parseTable(name, "dump", table.dump(table.rows))
		if mistake != nil {
			t.Fatal(mistake)
		}
		if diff := cmp.Diff(table.Rows(), again.Rows()); diff != "" {
			t.Errorf("dumped and read again (-before +after):\n%s", diff)
		}
	})
}
