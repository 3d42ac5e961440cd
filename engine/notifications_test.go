package engine_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/converge/converge/events"
)

// The conformance cases cover what converge does as Chef does. These cover the rest.
func TestNotifications(t *testing.T) {
	subscribe := `subscribes "run" { resource = "execute[twin]" }`
	for name, c := range map[string]struct {
		site, broken, want, failure string
	}{
		"asked for again after it ran": {
			site: step("a", delayed("x"), delayed("y")) + handler("x") + handler("y", delayed("x")), want: "a x y x",
		},
		"not again by its own causes": {
			site: step("a", delayed("x")) + handler("x", delayed("y")) + handler("y", immediately("z")) + handler("z", delayed("x")), want: "a x y z",
		},
		"an entry has the causes of all who asked": {
			site: step("a", delayed("x"), delayed("y")) + handler("x", delayed("y")) + handler("y", delayed("x")), want: "a x y",
		},
		"an immediate cycle": {
			site: step("a", immediately("b")) + handler("b", immediately("a")), want: "a b a", failure: "execute[a] -> execute[b] -> execute[a]",
		},
		"an immediate cycle under ignore_failure": {
			site: step("a", immediately("b"), "ignore_failure = true") + handler("b", immediately("a")) + step("c"), want: "a b a c",
		},
		"a cycle of before": {site: step("a", before("b")) + handler("b", before("a")), failure: "lead back to it"},
		"twins send their own, and subscribers hear both": {
			site: step("twin", immediately("x")) + step("twin", immediately("y")) + handler("x") + handler("y") + handler("s", subscribe),
			want: "twin x twin y s",
		},
		"retries come before ignore_failure": {
			site: step("a", "retries = 2", "retry_delay = 0", "ignore_failure = true", delayed("x")) + handler("x"), broken: "a", want: "a a a",
		},
		"an outer target sends its own notifications": {
			site: custom("c", step("i", immediately("x"))) + "c \"c\" {}\n" + handler("x", delayed("y")) + handler("y"), want: "i x y",
		},
		"before does not leak from a body": {
			site: custom("c", step("i", delayed("x"))) + "c \"c\" {\n" + before("b") + "\n}\n" + handler("b") + handler("x"), broken: "b", want: "b", failure: "execute[b]",
		},
		"a type's own notifications": {
			site: "resource \"c\" {\n" + delayed("x") + "\naction \"run\" {\n" + step("i") + "}\n}\nc \"1\" {}\nc \"2\" {}\n" + handler("x"), want: "i i x",
		},
		"lists of targets, and when": {
			site: step("a", `notifies "run" { resource = ["execute[y]", "execute[x]"] }`, "notifies \"run\" {\nresource = \"execute[nope]\"\nwhen = false\n}") + handler("x") + handler("y"),
			want: "a y x",
		},
		"a group fans out": {
			site: step("a", notify("delayed", "run", "notify_group[g]")) + "notify_group \"g\" {\n" + delayed("x") + "\n}\n" + handler("x"), want: "a x",
		},
		"guards in a list":           {site: step("a", `only_if = [true, "true"]`, `not_if = ["false", "true", "echo no >> trace"]`)},
		"a guard that is no command": {site: step("a", `not_if = "no-such-program x"`), failure: "not found"},
		"a guard with shell syntax":  {site: step("a", `not_if = ["no-such-program | cat >&2; false", "command -v no-such-program"]`), want: "a"},
		"a guard that times out":     {site: step("a", `not_if = "sleep 30"`, `timeout = "50ms"`), failure: "timed out"},
		"a guard has the command's context": {
			site: step("a", `environment = { X = "1" }`, `only_if = "test $X = 1"`), want: "a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.site, files{c.broken + ".broken": ""})
			if result := traced(t, s, c.want, c.failure != ""); c.failure != "" {
				result.Says(c.failure)
			} else if result.Pending != 0 {
				t.Errorf("%d notifications are left pending", result.Pending)
			}
		})
	}
}

func TestEventsOfARun(t *testing.T) {
	s := newSite(t, custom("c", conf("f", delayed("x")), step("skip", "only_if = false"))+"c \"c\" {}\n"+conf("f")+handler("x"), files{"x.broken": ""})
	var got []string
	for _, e := range s.Apply().Events {
		got = append(got, fmt.Sprint(e.Depth, " ", e.Kind, " ", e.Resource, e.Causes))
	}
	equal(t, "events", []string{
		"0 run_started []", "0 recipe_file_loaded []", "0 converge_start []",
		"0 resource_action_start c[c][]",
		"1 resource_action_start file[f][]", "1 resource_updated file[f][]",
		"1 resource_action_start execute[skip][]", "1 resource_skipped execute[skip][]",
		"0 resource_updated c[c][]",
		"0 resource_action_start file[f][]", "0 resource_up_to_date file[f][]",
		"0 resource_action_start execute[x][]", "0 resource_skipped execute[x][]",
		"0 resource_action_start execute[x][{file[f] delayed false}]", "0 resource_failed execute[x][]",
		"0 run_failed []",
	}, got)
}

func TestAnInterruptSendsWhatIsQueued(t *testing.T) {
	s := newSite(t, conf("f", delayed("x"))+"execute \"slow\" {\ncommand = \"echo started; sleep 30\"\nlive_stream = true\nignore_failure = true\n}\n"+step("never")+handler("x"))
	ctx, cancel := context.WithCancel(t.Context())
	s.Options.Handlers = []events.Handler{events.HandlerFunc(func(e events.Event) {
		if e.Kind == events.ResourceOutput {
			cancel()
		}
	})}
	s.Run(ctx, false).Fails("was stopped")
	equal(t, "trace", "x\n", s.Read("trace"))
}

func TestOnly(t *testing.T) {
	s := newSite(t, step("a")+conf("f", delayed("x"))+custom("c", step("b"), conf("g"))+"c \"c\" {}\n"+handler("x"))
	s.Options.Only = []string{"file[*]"}
	equal(t, "updates", []string{"file[f] create", "file[g] create", "c[c] run", "execute[x] run"}, traced(t, s, "x", false).Updates())
	s.Options.Only = []string{"fiel[*]"}
	s.Apply().Fails("matches no resource")
}

// Early plans must not survive a change, a command or a guard.
func TestPlansMadeAheadExpire(t *testing.T) {
	for name, spoiler := range map[string]string{
		"a file":    `file "f150" { content = "spoilt" }`,
		"a command": `execute "echo spoilt > f150" {}`,
		"a guard":   `log "x" { only_if = "echo spoilt > f150; false" }`,
		"a read":    `log "x" { message = host::output("echo spoilt > f150") }`,
	} {
		t.Run(name, func(t *testing.T) {
			many := func(from, to int) string {
				return fmt.Sprintf("\nfile \"f\" {\nfor_each = range(%d, %d)\nname = \"f${each.value}\"\ncontent = \"good\"\n}\n", from, to)
			}
			s := newSite(t, many(0, 200))
			s.Apply().OK()
			s.Write("site.hcl", many(0, 140)+spoiler+many(140, 200))
			s.Apply().OK()
			equal(t, "content", "good", s.Read("f150"))
		})
	}
}
