package resources_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

func postscriptsBlock(properties string) string {
	return "xcat_tables = \"tables\"\npostscripts \"boot\" {\ndestination = \"post\"\nlog_file = \"log/xcat.log\"\n" + properties + "\n}\n"
}

func postscriptFiles() resourcetest.Files {
	const traced = "#!/bin/sh\n. ./lib.sh\n"
	return resourcetest.Files{
		"tables/site.csv":        "#key,value\nmaster,192.0.2.1\n",
		"tables/postscripts.csv": "#node,postscripts,postbootscripts\nxcatdefaults,\"a,b $x\",c\n",
		"postscripts/lib.sh":     `echo "${0#./}$*" >>../trace; test ! -e "../break-${0#./}" || . "../break-${0#./}"`,
		"postscripts/a":          traced, "postscripts/b": traced, "postscripts/c": ". lib.sh\n",
		"postscripts/_ssh/key": "",
	}
}

func postscriptSite(t *testing.T, properties string, more resourcetest.Files) *resourcetest.Site {
	t.Helper()
	files := postscriptFiles()
	files["site.hcl"] = postscriptsBlock(properties)
	maps.Copy(files, more)
	s := resourcetest.NewSite(t, resources.Builtin(), files)
	s.Config.NodeName = "n1"
	return s
}

func wantRan(t *testing.T, s *resourcetest.Site, want string) {
	t.Helper()
	if diff := cmp.Diff(want, s.Sh("touch trace; echo $(cat trace); rm trace")); diff != "" {
		t.Fatalf("the scripts that ran (-want +got):\n%s", diff)
	}
}

func TestPostscriptsSuite(t *testing.T) {
	const synced = `diff -r -x mypostscript postscripts post; test -x post/a; test ! -x post/_ssh/key`
	for name, c := range map[string]resourcetest.Case{
		"run": {
			Site:   postscriptsBlock("purge = true"),
			Check:  synced + `; grep "^MASTER_IP=192.0.2.1" post/mypostscript; test "$(echo $(cat trace))" = 'a b$x c'`,
			Drifts: []string{"echo x >post/a", "chmod 644 post/a", "rm post/mypostscript", "touch post/_ssh/stray", "rm -r post"},
		},
		"rerun": {Site: postscriptsBlock(`action = "rerun"`), Check: synced + "; grep c trace", AlwaysChanges: true},
		"sync": {
			Site:  postscriptsBlock(`action = "sync"`),
			Check: synced + "; test ! -e trace; test ! -e post/mypostscript; test ! -e log", Drifts: []string{"rm post/b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.Files = postscriptFiles()
			resourcetest.Run(t, resources.Builtin(), c)
		})
	}
}

func TestPostscriptsRunOnlyWhatIsDue(t *testing.T) {
	s := postscriptSite(t, "", nil)
	for _, tt := range []struct{ change, due, failure string }{
		{"echo 'exit 3' >break-a", "a, b $x, c", "the postscript a failed"},
		{"true", "a", "status 3"},
		{"rm break-a", "a", ""},
		{"echo >>postscripts/c", "c", ""},
		{`printf '#node,postscripts,postbootscripts\nxcatdefaults,"a,b 2",c\n' >tables/postscripts.csv`, "b 2", ""},
		{"echo domain,example >>tables/site.csv", "a, b 2, c", ""},
	} {
		s.Sh(tt.change)
		s.WhyRun().OK().Says("run " + tt.due + "\n")
		if result := s.Apply(); tt.failure == "" {
			result.OK()
		} else {
			result.Fails(tt.failure)
		}
		wantRan(t, s, strings.NewReplacer(", ", " ", " ", "").Replace(tt.due))
	}
	s.Apply().Unchanged()

	// A failure under rerun outlasts the earlier success.
	s.Sh("echo 'exit 1' >break-c")
	s.Write("site.hcl", postscriptsBlock(`action = "rerun"`))
	s.Apply().Fails("the postbootscript c failed")
	s.Write("site.hcl", postscriptsBlock(""))
	s.Sh("rm break-c trace")
	s.Apply().OK()
	wantRan(t, s, "c")
}

func TestPostscriptsEnvironmentAndLog(t *testing.T) {
	s := postscriptSite(t, "", resourcetest.Files{
		"tables/postscripts.csv": "#node,postscripts,postbootscripts\nn1,\"gone,show\",show\n",
		"postscripts/show":       `echo $NODE $MASTER $UPDATENODE $LOGLABEL; test "${PATH%%:*}" = "$PWD" && echo in PATH >&2; exit 4`,
	})
	s.WhyRun().OK().Says("gone is not in postscripts")
	s.Apply().Fails("the postscript gone does not exist", "the postscript show failed", "the postbootscript show failed")
	s.Write("site.hcl", postscriptsBlock("updatenode = true\nlists = \"postbootscripts\""))
	s.Apply().Fails("the postscript show failed")
	want := `postscript gone does NOT exist.
postscript start..: show
n1 192.0.2.1 0 xcat.deployment.postscript
in PATH
postscript end....: show exited with code 4
postbootscript start..: show
n1 192.0.2.1 0 xcat.deployment.postbootscript
in PATH
postbootscript end....: show exited with code 4
postscript start..: show
n1 192.0.2.1 1 xcat.updatenode.postscript
in PATH
postscript end....: show exited with code 4`
	if diff := cmp.Diff(want, s.Sh("sed '1s/.* postscript/postscript/' log/xcat.log")); diff != "" {
		t.Error(diff)
	}
}

func TestPostscriptsChoiceOfScripts(t *testing.T) {
	for properties, want := range map[string]string{
		`scripts = ["c 1  2", "a"]`:                     "c1 2 a",
		`scripts = []`:                                  "",
		`scripts = "postbootscripts-start-here"`:        "c",
		`scripts = ["defaults-postscripts-start-here"]`: "a b$x",
		`lists = ["postscripts"]`:                       "a b$x",
	} {
		s := postscriptSite(t, properties, nil)
		s.Apply().OK()
		wantRan(t, s, want)
	}
}

func TestPostscriptsGoOnAfterATimeout(t *testing.T) {
	s := postscriptSite(t, "timeout = 2", resourcetest.Files{"break-a": "exec sleep 600"})
	s.Apply().Fails("the postscript a failed", "timed out")
	wantRan(t, s, "a b$x c")
}

func TestPostscriptsMistakesStopTheCompile(t *testing.T) {
	for _, tt := range []struct{ properties, template, want string }{
		{`scripts = ["a", "nope x", "../site.hcl"]`, "", "has no script nope or ../site.hcl"},
		{`scripts = [" "]`, "", "n entry is empty"},
		{`source = "absent"`, "", "absent: file does not exist"},
		{`source = "../up"`, "", "outside the site's folder"},
		{"", "\nA=#Subroutine:My::uper:$NODE#", `mypostscript.tmpl:2: #Subroutine:My::uper:$NODE#: no library has a function "uper". Did you mean "upper"?`},
		{"", "A=#Subroutine:tonumber:$NODE#", `tonumber("n1")`},
	} {
		s := postscriptSite(t, tt.properties, resourcetest.Files{"postscripts/mypostscript.tmpl": tt.template})
		s.Apply().Fails(tt.want)
		s.Sh("test ! -e post")
	}
}

func TestPostscriptsKeepPasswordsPrivate(t *testing.T) {
	s := postscriptSite(t, "", resourcetest.Files{
		"tables/passwd.csv":             "#key,username,password\nsystem,root,swordfish\n",
		"postscripts/mypostscript.tmpl": "tabdump(passwd)\n",
		"break-b":                       "echo $PASSWD_LINE1; exit 1",
	})
	text := s.WhyRun().OK().Text() + s.Apply().Fails("the postscript b failed").Text()
	s.Sh(`grep swordfish log/xcat.log; test -z "$(find post/mypostscript log/xcat.log -perm -004)"; rm break-b`)
	s.Write("postscripts/mypostscript.tmpl", "A=1\n")
	if text += s.Apply().OK().Text(); strings.Contains(text, "swordfish") {
		t.Errorf("the password shows:\n%s", text)
	}
}
