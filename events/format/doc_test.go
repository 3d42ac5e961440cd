package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

func quiet(count int) run {
	return slices.Repeat(action("base", "file[same]", "create", upToDate()), count)
}

func TestDocFoldsALargeRun(t *testing.T) {
	skip := events.Event{Kind: events.ResourceSkipped, Reason: "not_if"}
	failure := events.Event{Kind: events.ResourceFailed, Error: "`./migrate` exited 1\nand said why", Declaration: declaration()}
	r := slices.Concat(
		started(false, 1000), quiet(400), action("base", "execute[init]", "run", skip),
		action("base", "site[same]", "enable", quiet(2).then(upToDate())...),
		action("app", "site[new]", "enable", slices.Concat(
			quiet(2), action("app", "file[new]", "create", updated(configChange())), quiet(1), run{updated()})...),
		action("app", "log[hello]", "write", events.Event{Kind: events.Log, Message: "hello"}, upToDate()),
		action("app", "file[maybe]", "create", events.Event{Kind: events.ResourceUpToDate, Assumptions: []string{"it exists"}}),
		quiet(500), action("app", "service[app]", "start", upToDate()).notified(delayed("file[new]")),
		action("app", "execute[migrate]", "run", failure),
		run{{Kind: events.RunFailed, Error: "execute[migrate] failed"}},
	)
	checkGolden(t, "large.txt", render(t, "doc", format.Options{}, r))
}

func TestDocRecapsALongOutput(t *testing.T) {
	long := updated(events.Change{Summary: "create x", Diff: "@@ -0,0 +1,600 @@\n" + strings.Repeat("+line\n", 600)})
	ignored := events.Event{Kind: events.ResourceFailed, Ignored: true, Error: "exited 1\nmore", Declaration: declaration()}
	const recap = "Changes:\n  * file[x] action create\n\n" +
		"Failures:\n  * execute[y] action run (recipes/app.hcl:8)\n    failed (ignored): exited 1\n\n"
	for name, test := range map[string]struct {
		whyRun, terminal bool
		lines            int
		closing          string
	}{
		"a log has all":              {lines: 600, closing: "... end of the diff (600 added and 0 removed in all)"},
		"a terminal has the start":   {terminal: true, lines: 59, closing: "... 541 more lines (600 added and 0 removed in all)"},
		"a why-run has all anywhere": {whyRun: true, terminal: true, lines: 600, closing: "... end of the diff"},
	} {
		got := render(t, "doc", format.Options{Terminal: test.terminal}, slices.Concat(started(test.whyRun, 2),
			action("", "file[x]", "create", long), action("", "execute[y]", "run", ignored), run{{Kind: events.RunCompleted}}))
		if strings.Count(got, "+line\n") != test.lines || !strings.Contains(got, test.closing) || !strings.Contains(got, recap) {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestDocWrapsALongList(t *testing.T) {
	var packages []string
	for i := range 20 {
		packages = append(packages, fmt.Sprintf("libthing%d 1.%d-1", i, i))
	}
	change := events.Change{Summary: "install thing", Notes: []string{"also install " + strings.Join(packages, ", ")}}
	checkGolden(t, "long_note.txt", render(t, "doc", format.Options{}, action("", "package[thing]", "install", updated(change))))
}

func TestDocWhileWaiting(t *testing.T) {
	status := func(text string) string { return "\r\x1b[K\x1b[?7l" + text + "\x1b[?7h" }
	const opening = "Converging 1000 resources on web01\n  ... 2 up to date\n  * pool[tank] action create"
	for terminal, want := range map[bool]string{
		false: opening + " (up to date)\n",
		true: "Converging 1000 resources on web01\n" +
			status("  - 2 up to date") + status(`  \ 2 up to date`) + status("  | 2 up to date") + status("  / 2 up to date") +
			status("  - 2 up to date") + "\r\x1b[K  ... 2 up to date\n  * pool[tank] action create\n" +
			status("    - 1s") + status(`    \ 1s [##########          ] 50%`) + "\r\x1b[K    (up to date)\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			f := newFormatter(t, "doc", &out, format.Options{Terminal: terminal})
			before := slices.Concat(started(false, 1000), slices.Repeat(action("", "file[x]", "create", upToDate()), 2), action("", "pool[tank]", "create"))
			for _, e := range before {
				f.Handle(e)
			}
			time.Sleep(610 * time.Millisecond)
			f.Handle(progress(50))
			time.Sleep(50 * time.Millisecond)
			if err := (run{upToDate()}).send(f); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, out.String()); diff != "" {
				t.Errorf("terminal = %t:\n%s", terminal, diff)
			}
		})
	}
}
