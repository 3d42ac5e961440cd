package engine_test

import (
	"path/filepath"
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
)

// instance declares a custom resource of the type c.
func instance(lines ...string) string {
	text := "c \"c\" {\n"
	for _, line := range lines {
		text += line + "\n"
	}
	return text + "}\n"
}

const untilFExists = `not_if = host::exists("f")`

func TestAFailedCheckHoldsBackTheReloadFromAfar(t *testing.T) {
	reload := delayed("reload")
	for name, site := range map[string]string{
		"through a group":         conf("f", notify("immediately", "run", "notify_group[g]"), reload) + "notify_group \"g\" {\n" + immediately("x") + "\n}\n" + handler("x"),
		"inside the notifier":     custom("c", conf("f", immediately("x")), handler("x")) + instance(reload),
		"delayed, inside it":      custom("c", conf("f", delayed("x")), handler("x")) + instance(reload),
		"asked for from its body": custom("c", conf("f", immediately("x"))) + instance(reload) + handler("x"),
		"behind its guard":        custom("c", conf("f", delayed("x")), handler("x")) + instance(reload, untilFExists),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, site+handler("reload"), files{"x.broken": ""})
			traced(t, s, "x", true)
			traced(t, s, "x", true)
			s.Sh("rm x.broken")
			traced(t, s, "x reload", false)
			traced(t, s, "", false)
		})
	}
}

func TestAReplayInsideACustomResourceIsAChangeToIt(t *testing.T) {
	s := owing(t, custom("c", conf("f", delayed("x")), handler("x"))+instance(untilFExists)+handler("y"), "x")
	s.Write("site.hcl", custom("c", conf("f", delayed("x")), handler("x"))+instance(untilFExists, immediately("y"))+handler("y"))
	traced(t, s, "x y", false)
}

func TestAReplayInsideAnAwaitedCustomResourceWaitsForIt(t *testing.T) {
	body := custom("c", step("prepare"), conf("f", immediately("x")))
	s := owing(t, conf("g", notify("delayed", "run", "c[c]"))+body+instance(`action = "nothing"`)+handler("x"), "prepare x")
	traced(t, s, "prepare x", false)
}

func TestAFailedReplayUnderIgnoreFailure(t *testing.T) {
	body := custom("c", conf("f", immediately("x")), step("later"), handler("x"))
	for name, c := range map[string]struct{ guard, want string }{"does not stop the body": {"", "x later"}, "behind a guard": {untilFExists, "x"}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, body+instance(), files{"x.broken": ""})
			traced(t, s, "x", true)
			s.Write("site.hcl", body+instance(c.guard, "ignore_failure = true"))
			equal(t, "pending", 0, traced(t, s, c.want, false).Pending)
		})
	}
}

func TestOnlyItsOwnSiteDropsATargetThatABodyNoLongerHas(t *testing.T) {
	const when = `when = !host::exists("gone")`
	s := owing(t, custom("c", conf("f", when, delayed("x")), handler("x", when))+instance(), "x")
	s.Write("gone", "")
	s.Config.NodeName = "other"
	equal(t, "pending for another node", 1, traced(t, s, "", false).Pending)
	s.Config.NodeName = "test"
	equal(t, "pending", 0, traced(t, s, "", false).Says("is dropped").Pending)
}

func TestANotifierThatIsNotReachedKeepsWhatItOwes(t *testing.T) {
	s := owing(t, step("a")+conf("f", delayed("x"))+handler("x"), "a x")
	s.Write("a.broken", "")
	equal(t, "pending", 1, traced(t, s, "a", true).Pending)
	s.Sh("rm a.broken")
	traced(t, s, "a x", false)
}

func TestAReplayAndANewChangeShareOneAction(t *testing.T) {
	for _, notification := range []string{delayed("x"), immediately("x")} {
		s := owing(t, conf("f", notification)+handler("x"), "x")
		s.Write("f", "drift")
		equal(t, "pending", 0, traced(t, s, "x", false).Pending)
	}
}

func TestNothingChangesIfItsNotificationCannotBeRecorded(t *testing.T) {
	s := newSite(t, conf("f", delayed("x"))+handler("x"))
	s.Write(filepath.Join(s.Options.StateDir, "pending.new", "obstacle"), "")
	traced(t, s, "", true).Says("its notifications cannot be recorded")
	absent(t, s, "f")
}

func TestEntriesRecordTheNodeAndTheSite(t *testing.T) {
	s := owing(t, conf("f", delayed("x"))+handler("x"), "x")
	s.Sh(`grep -F '"node":"test","site":"'"$DIR"'/site.hcl"' ../state/pending`)
	before := resourcetest.Snapshot(t, s.Options.StateDir)
	equal(t, "why-run", []string{"execute[x] run"}, s.WhyRun().OK().Updates())
	equal(t, "the state after why-run", before, resourcetest.Snapshot(t, s.Options.StateDir))
}
