package format_test

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

func TestGoldenFleets(t *testing.T) {
	for name, r := range sampleFleets() {
		text := render(t, "doc", format.Options{}, r)
		checkGolden(t, name+".txt", text)
		if diff := cmp.Diff(text, render(t, "minimal", format.Options{}, r)); diff != "" {
			t.Errorf("%s: minimal differs from doc:\n%s", name, diff)
		}
		checkGolden(t, name+".jsonl", render(t, "json", format.Options{}, r))
		for formatter, extension := range map[string]string{"junit": ".xml", "html": ".html"} {
			document := render(t, formatter, format.Options{}, r)
			elements(t, document)
			checkGolden(t, name+extension, withoutAssets(document))
		}
	}
}

func TestWhatFolds(t *testing.T) {
	long := slices.Repeat([]string{strings.Repeat("x", 1<<20)}, 12)
	for name, test := range map[string]struct {
		members []member
		want    string
	}{
		"names in paths":    {[]member{converged("n1", written("/n1", "x")), converged("n2", written("/n2", "x"))}, "n[1-2] <node>"},
		"names in diffs":    {[]member{converged("n1", written("/a", "n1")), converged("n2", written("/a", "n2"))}, "n1 n2"},
		"names in output":   {[]member{executed("n1", "", "n1"), executed("n2", "", "n2")}, "n1 n2"},
		"part of a word":    {[]member{converged("n1", written("/n10", "x")), converged("n2", written("/n20", "x"))}, "n1 n2"},
		"all name one node": {[]member{converged("n1", written("/n1", "x")), converged("n2", written("/n1", "x")), converged("n3", written("/n3", "x"))}, "n[1-2] n3"},
		"another's name":    {[]member{converged("n1", written("/n1", "x")), converged("n2", written("/n2", "x")), converged("n3", written("/n1", "x"))}, "n[1-2] <node> n3"},
		"what is left out":  {[]member{executed("n1", "", slices.Concat(long, []string{"a"}, long)...), executed("n2", "", slices.Concat(long, []string{"b"}, long)...)}, "n1 n2"},
	} {
		var got []string
		for _, match := range regexp.MustCompile(`(?m)^ +(\S+) (?:\(\d+ node|stands for)`).FindAllStringSubmatch(render(t, "doc", format.Options{}, fleetOf(false, test.members...)), -1) {
			got = append(got, match[1])
		}
		if diff := cmp.Diff(test.want, strings.Join(got, " ")); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestGroupsShareWhatTheyHaveInCommon(t *testing.T) {
	got := render(t, "doc", format.Options{}, fleetOf(false, firstRun(0, 1), firstRun(1, 1)))
	if !strings.Contains(got, "+cn2 ") || !strings.Contains(got, "... as on cn1: 49 actions, file[/etc/1] to file[/etc/49]\n") || strings.Count(got, "* file[") != 51 {
		t.Error(got)
	}
}

func TestFleetTextStaysTextAndEndsWell(t *testing.T) {
	const text = hostile + hostileMarkup
	whole := fleetOf(false, member{text, hostileRun(text), events.TimedOut, text}, executed("a", text, text))
	for length := 1; length <= len(whole); length++ {
		if got := render(t, "doc", format.Options{}, whole[:length]); got != format.Printable(got) || !strings.Contains(got, "Run failed") {
			t.Errorf("after %d events: %q", length, got)
		}
		for _, name := range []string{"html", "junit"} {
			if got := render(t, name, format.Options{}, whole[:length]); slices.Contains(elements(t, got), "img") || !strings.Contains(got, "failed") {
				t.Errorf("after %d events: %q", length, got)
			}
		}
	}
}

func TestLargeJUnitHasEveryNode(t *testing.T) {
	const size = 250
	var report struct {
		Tests  string `xml:"tests,attr"`
		Suites []struct {
			Tests int `xml:"tests,attr"`
		} `xml:"testsuite"`
	}
	document := render(t, "junit", format.Options{}, slices.Collect(rolling(false, size, 8, func(i int) member { return firstRun(i, 0) })))
	if err := xml.Unmarshal([]byte(document), &report); err != nil || report.Tests != "" || len(report.Suites) != size || report.Suites[size-1].Tests != 52 {
		t.Errorf("%v: %+v", err, report)
	}
}

func TestFleetWhileWaiting(t *testing.T) {
	const opening, down = "Running on 2 nodes\n  n1 down: no route\n", "1/2 done, 1 running: 1 down"
	const bar = "\x1b[?7l[##########          ] " + down
	for terminal, want := range map[bool]string{
		false: opening + fmt.Sprintf("  %s; waiting for n2 (10s, running pool[a])\n  %[1]s; waiting for n2 (30s, running pool[a])\n\nDown", down),
		true:  opening + bar + "\x1b[?7h\r\x1b[K" + bar + "\n  n2 1s, running pool[a]\x1b[?7h\r\x1b[K\x1b[A\r\x1b[K" + bar + "\n  n2 2s",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			f := newFormatter(t, "doc", &out, format.Options{Terminal: terminal})
			for _, e := range (run{
				{Kind: events.RunStarted, Nodes: 2}, {Kind: events.NodeStarted, Node: "n1"}, {Kind: events.NodeStarted, Node: "n2"},
				{Kind: events.NodeFinished, Node: "n1", Outcome: events.Down, Error: "no route"}, {Kind: events.ResourceActionStart, Node: "n2", Resource: "pool[a]"},
			}) {
				e.Time = time.Now()
				f.Handle(e)
			}
			time.Sleep(35 * time.Second)
			if err := f.Close(); err != nil || !strings.HasPrefix(out.String(), want) {
				t.Errorf("terminal = %t: %v, %q", terminal, err, out.String())
			}
		})
	}
}
