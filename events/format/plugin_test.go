package format_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

func TestPlugin(t *testing.T) {
	small, large := successfulRun(), largeRun(10_000, func(int) events.Event { return updated(configChange()) })
	flood := slices.Repeat(run{{Kind: events.Log, Message: strings.Repeat("x", 1<<20)}}, 70)
	// Only a plugin that will never finish is given the short patience.
	const short, long = 50 * time.Millisecond, time.Minute
	for name, test := range map[string]struct {
		script           string
		run              run
		patience         time.Duration
		out, stderr, err string
	}{
		"gets the json stream": {script: "cat", run: large, patience: long, out: render(t, "json", format.Options{}, large)},
		"starts late":          {script: "sleep 0.2; grep -c resource_updated", run: large, patience: long, out: "10000\n"},
		"fails":                {script: "cat >/dev/null; echo oops >&2; exit 3", run: small, patience: long, stderr: "oops\n", err: "exit status 3"},
		"is killed":            {script: "kill -9 $$", run: large, patience: long, err: "signal: killed"},
		"leaves at once":       {script: "true", run: small, patience: long, err: "it exited before it had read every event"},
		"leaves early":         {script: "read -r line", run: large, patience: long, err: "it exited before it had read every event"},
		"never reads":          {script: "sleep 600 & wait", run: large, patience: short, err: "it made no progress for 50ms after the run, and was killed"},
		"falls behind":         {script: "exec sleep 600", run: flood, patience: short, err: "it fell 64 MiB behind, and got no more events"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
			if err := os.WriteFile(filepath.Join(dir, "converge-formatter-x"), []byte("#!/bin/sh\n"+test.script), 0o700); err != nil {
				t.Fatal(err)
			}
			var out, stderr strings.Builder
			f := newFormatter(t, "x", &out, format.Options{Stderr: &stderr, Patience: test.patience})
			for _, err := range []error{test.run.send(f), f.Close()} {
				if got := strings.TrimPrefix(fmt.Sprint(err), "<nil>"); got != test.err {
					t.Errorf("Close() = %q, want %q", got, test.err)
				}
			}
			if out.String() != test.out || stderr.String() != test.stderr {
				t.Errorf("wrote %.200q and %q, want %.200q and %q", out.String(), stderr.String(), test.out, test.stderr)
			}
		})
	}
}
