package engine_test

import (
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
)

func TestWhyRunSeesEarlierChanges(t *testing.T) {
	s := newSite(t, `
directory "a/b" { recursive = true }
file "a/b/f" {
  content = "one\n"
  verify  = "touch verified"
  `+delayed("x")+`
}
link "l" { to = "a/b" }
file "l/f" { content = "one\n" }
file "copy" { content = host::read("l/f") }
log "found" { message = join(",", host::glob("a/*/*")) }
directory "old" {
  action    = "delete"
  recursive = true
}
file "old/f" { action = "delete" }
execute "touch made" { creates = "made" }
execute "touch made again" { creates = "made" }
`+handler("x"), files{"old/f": ""})
	before := resourcetest.Snapshot(t, s.Dir, s.Options.StateDir)
	predicted := s.WhyRun().OK().Says("+one", "+++ "+s.Path("copy"))
	equal(t, "the machine", before, resourcetest.Snapshot(t, s.Dir, s.Options.StateDir))
	equal(t, "messages", []string{"a/b/f"}, logged(predicted))
	equal(t, "updates", s.Apply().OK().Updates(), predicted.Updates())
	equal(t, "unknown outcomes", 0, predicted.Unpredictable)
}

func TestWhyRunSaysWhatItCannotKnow(t *testing.T) {
	for name, c := range map[string]struct{ site, want string }{
		"a read after a command":    {step("a") + `file "f" { content = host::read("made") }`, "it depends on earlier changes"},
		"a query after a file":      {conf("c") + `file "f" { content = host::output("cat c") }`, "it depends on earlier changes"},
		"a guard that is not there": {conf("c") + step("a", `not_if = "no-such-program"`), "it depends on earlier changes"},
		"a guard after a change":    {conf("c") + step("a", `not_if = "test -e c"`), "saw the machine as it is now"},
		"a look after a command":    {step("a") + step("b", `only_if = host::exists("made")`), "do not affect what it read with host::"},
		"a body shaped after a command": {
			step("a") + custom("c", conf("f", `when = host::exists("made")`)) + instance(), "do not affect what it read with host::",
		},
		"a template's query after a file": {conf("c") + `template "f" { source = "query.tpl" }`, "saw the machine as it is now"},
		"a cycle that a guard ends": {
			step("a", `not_if = "test -e trace"`, immediately("b")) + handler("b", immediately("a")), "it would fail if it changed again",
		},
		"a directory after a command": {step("a") + conf("made/f"), "does not exist, but one of the opaque changes"},
		"an owner after a command":    {step("a") + conf("f", `owner = "no-such-user"`), `"no-such-user" does not exist, but`},
		"what an unknown change notifies": {
			step("a") + "file \"f\" {\ncontent = host::read(\"made\")\n" + delayed("x") + "\n}\n" + handler("x"), "it runs only if what notifies it changes",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.site+"\nlog \"went on\" {}", files{"templates/query.tpl": `${host::output("ls")}`})
			s.WhyRun().OK().Says(c.want, "went on")
		})
	}
}

func TestWhatAnUnknownChangeNotifiesIsUnknown(t *testing.T) {
	s := newSite(t, step("a")+"file \"f\" {\ncontent = host::read(\"made\")\n"+before("x")+"\n"+notify("delayed", "run", "c[c]")+"\n}\n"+
		custom("c", conf("g"))+instance(`action = "nothing"`)+handler("x"))
	var unknown []string
	for _, action := range s.WhyRun().OK().Actions {
		if action.Unknown != "" {
			unknown = append(unknown, action.Resource)
		}
	}
	equal(t, "unknown", []string{"execute[x]", "file[f]", "file[g]", "c[c]"}, unknown)
}

func TestWhyRunFailsWhereTheRunWould(t *testing.T) {
	for _, site := range []string{conf("missing/f"), conf("a") + conf("a/f"), `file "f" { content = host::read("nope") }`, `directory "site.hcl" {}`} {
		t.Run(site, func(t *testing.T) {
			s := newSite(t, site)
			predicted := s.WhyRun().Fails()
			equal(t, "the error", s.Apply().Fails().Err.Error(), predicted.Err.Error())
		})
	}
}
