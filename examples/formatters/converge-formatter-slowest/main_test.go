package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReport(t *testing.T) {
	for name, test := range map[string]struct{ stream, want string }{
		"slowest first": {
			`{"event":"run_started","version":1}
			{"event":"resource_action_start","resource":"file[a]","action":"create"}
			{"event":"resource_up_to_date","resource":"file[a]","action":"create","seconds":0.002}
			{"event":"yet_to_be_invented","with":["new fields"]}
			{"event":"resource_failed","resource":"execute[\u001b[2J]","action":"run","seconds":12.5}
			{"event":"run_failed","seconds":13}`,
			" 12.500s  execute[\\x1b[2J] run\n  0.002s  file[a] create\n",
		},
		"a fleet": {
			`{"event":"resource_updated","node":"n1","resource":"a","action":"b","seconds":1}
			{"event":"node_finished","node":"n1","seconds":2}`,
			"  1.000s  a b on n1\n",
		},
		"only five":       {strings.Repeat(`{"resource":"a","action":"b","seconds":1}`, 9), strings.Repeat("  1.000s  a b\n", 5)},
		"another version": {`{"event":"run_started","version":2}`, "cannot read version 2 of the stream"},
		"cut short":       {`{"event":`, "unexpected EOF"},
	} {
		var out strings.Builder
		if err := report(strings.NewReader(test.stream), &out); err != nil {
			out.WriteString(err.Error())
		}
		if diff := cmp.Diff(test.want, out.String()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
