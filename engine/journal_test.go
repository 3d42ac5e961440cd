package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
)

// owing returns a site whose first run has left a notification of x pending.
func owing(t *testing.T, site, firstTrace string) *resourcetest.Site {
	t.Helper()
	s := newSite(t, site, files{"x.broken": ""})
	if result := traced(t, s, firstTrace, true); result.Pending == 0 {
		t.Fatal("nothing is pending")
	}
	s.Sh("rm x.broken")
	return s
}

func TestAFailedTargetIsSentAgain(t *testing.T) {
	s := owing(t, conf("f", delayed("x"))+step("a")+handler("x"), "a x")
	equal(t, "why-run", []string{"execute[a] run", "execute[x] run"}, s.WhyRun().OK().Updates())
	result := traced(t, s, "a x", false)
	if cause := result.Actions[1].Causes[0]; !cause.Replayed || cause.Resource != "file[f]" {
		t.Errorf("the cause is %+v", cause)
	}
	traced(t, s, "a", false)
	absent(t, s, filepath.Join(s.Options.StateDir, "pending"))
}

func TestWhatOwesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		site, first string
		fails       bool
	}{
		"a failed command":              {step("x", delayed("y")), "x", true},
		"a failure before any change":   {conf("missing/f", delayed("y")), "", true},
		"a refused file":                {conf("f", `verify = "false"`, delayed("y")), "", true},
		"before":                        {conf("f", before("x")) + handler("x"), "x", true},
		"a target under ignore_failure": {conf("f", delayed("x")) + handler("x", "ignore_failure = true"), "x", false},
		"a skipped target":              {conf("f", delayed("x")) + handler("x", "only_if = false"), "", false},
		"a body that changed nothing":   {custom("c", step("x")) + "c \"c\" {\n" + delayed("y") + "\n}\n", "x", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.site+handler("y"), files{"x.broken": ""})
			if result := traced(t, s, c.first, c.fails); result.Pending != 0 {
				t.Errorf("%d notifications are pending", result.Pending)
			}
		})
	}
}

func TestAFailedCheckHoldsBackTheReload(t *testing.T) {
	s := newSite(t, conf("f", immediately("x"), delayed("reload"))+step("later")+handler("x")+handler("reload"), files{"x.broken": ""})
	traced(t, s, "x", true)
	traced(t, s, "x later", true) // A failed replay does not stop the run.
	s.Sh("rm x.broken")
	traced(t, s, "x later reload", false)
	traced(t, s, "later", false)
}

func TestALaterResourceRepairsAFailedReplay(t *testing.T) {
	site := conf("f", immediately("x")) + handler("x")
	s := newSite(t, site, files{"x.broken": ""})
	traced(t, s, "x", true)
	s.Write("site.hcl", site+"file \"x.broken\" {\naction = \"delete\"\n"+immediately("x")+"\n}\n")
	traced(t, s, "x x", true)
	traced(t, s, "", false)
}

func TestAPartlyChangedCustomResourceOwes(t *testing.T) {
	s := owing(t, custom("c", conf("f"), step("x", `creates = "done"`))+"c \"c\" {\n"+delayed("y")+"\n}\n"+handler("y"), "x")
	s.Write("done", "")
	traced(t, s, "y", false)
}

func TestAnInnerTargetIsReachedPastItsParentsGuard(t *testing.T) {
	for name, when := range map[string]string{"compiled": "when = true", "shaped by the host": `when = host::exists(".")`} {
		t.Run(name, func(t *testing.T) {
			s := owing(t, custom("c", conf("f", when, delayed("x")), handler("x", delayed("y")), step("other"))+`c "c" { not_if = host::exists("f") }`+"\n"+handler("y"), "other x")
			traced(t, s, "x y", false)
			traced(t, s, "", false)
		})
	}
}

func TestAChangedSite(t *testing.T) {
	const empty = "cookbooks/empty/recipes/default.hcl"
	site := conf("f", delayed("x")) + handler("x")
	t.Run("a vanished notifier is sent last", func(t *testing.T) {
		s := owing(t, site, "x")
		s.Write("site.hcl", handler("x")+step("a", delayed("y"))+handler("y"))
		traced(t, s, "a y x", false)
	})
	t.Run("a vanished target is dropped with a warning", func(t *testing.T) {
		s := owing(t, site, "x")
		s.Write("site.hcl", conf("f"))
		traced(t, s, "", false).Says("pending notification from file[f] is dropped")
		s.Write("site.hcl", site)
		traced(t, s, "", false)
	})
	t.Run("a removed notifies block is still owed", func(t *testing.T) {
		s := owing(t, site, "x")
		s.Write("site.hcl", conf("f")+handler("x"))
		traced(t, s, "x", false)
	})
	for name, partial := range map[string]func(*resourcetest.Site){
		"--only":       func(s *resourcetest.Site) { s.Options.Only = []string{"log[*]"} },
		"-o":           func(s *resourcetest.Site) { s.Config.RunList = []string{"empty"} },
		"another node": func(s *resourcetest.Site) { s.Config.NodeName = "other" },
		"another site": func(s *resourcetest.Site) { s.Sh("cp site.hcl other.hcl"); s.Config.Path = s.Path("other.hcl") },
	} {
		t.Run(name+" keeps both", func(t *testing.T) {
			s := owing(t, site, "x")
			config, options := s.Config, s.Options
			s.Write(empty, "")
			for _, rest := range []string{handler("x"), conf("f")} {
				s.Write("site.hcl", rest+`log "l" {}`)
				partial(s)
				traced(t, s, "", false)
			}
			s.Config, s.Options = config, options
			s.Write("site.hcl", site)
			traced(t, s, "x", false)
		})
	}
	t.Run("a moved checkout", func(t *testing.T) {
		s := owing(t, site, "x")
		if err := os.Rename(s.Dir, s.Dir+"-moved"); err != nil {
			t.Fatal(err)
		}
		s.Dir += "-moved"
		s.Config.Path = s.Dir
		traced(t, s, "x", false)
		traced(t, s, "", false)
	})
}

func TestADamagedJournalIsReportedAndKept(t *testing.T) {
	site := conf("f", delayed("x")) + handler("x")
	for name, c := range map[string]struct {
		damage string
		fails  bool
	}{
		"an unfinished last line": {`printf '1234' >> pending`, false},
		"a line of noise":         {`echo noise >> pending`, true},
		"an altered line":         {`tail -1 pending | sed 's/"id":1/"id":2/' > more; cat more >> pending`, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := owing(t, site, "x")
			damaged := s.Sh("cd ../state; " + c.damage + "; cat pending")
			s.WhyRun().OK().Says("is damaged at line 3")
			traced(t, s, "x", c.fails).Says("is damaged at line 3", "kept as")
			equal(t, "the kept file", damaged, s.Sh("cat ../state/pending.damaged-*"))
			traced(t, s, "", false)
		})
	}
	s := owing(t, site, "x")
	s.Sh("cd ../state; sed '1s/1$/2/' pending > new; mv new pending")
	traced(t, s, "", true).Says("has format 2")
}

// The state of format 1, as it was first released, must always open.
func TestJournalFormat1(t *testing.T) {
	s := newSite(t, custom("c", conf("f"))+"c \"c\" {}\n"+handler("x"))
	s.Apply().OK()
	stored, err := os.ReadFile("testdata/pending-format-1")
	if err != nil {
		t.Fatal(err)
	}
	s.Write(filepath.Join(s.Options.StateDir, "pending"), string(stored))
	traced(t, s, "x", false)
}
