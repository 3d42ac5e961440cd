// Package container runs an example with the converge command, as a user would,
// inside the container of the system tests.
package container

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/events"
)

// Example is a copy of an example, which the test may edit.
type Example struct {
	*resourcetest.Site
	t *testing.T
}

// Copy copies the example in the current folder.
func Copy(t *testing.T) Example {
	t.Helper()
	resourcetest.InContainer(t)
	site := resourcetest.NewSite(t, nil, nil)
	if err := os.CopyFS(site.Dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	return Example{site, t}
}

// Converge runs converge apply with more arguments.
func (e Example) Converge(args ...string) resourcetest.Result {
	e.t.Helper()
	cmd := exec.Command("converge", append([]string{"apply", "--formatter=json"}, args...)...)
	cmd.Dir = e.Dir
	output, err := cmd.Output()
	var stream []events.Event
	report := &engine.Report{}
	for line := range bytes.Lines(output) {
		var event events.Event
		if err := json.Unmarshal(line, &event); err != nil {
			e.t.Fatalf("%v: %s", err, line)
		}
		stream = append(stream, event)
		report.Handle(event)
	}
	return resourcetest.NewResult(e.t, report, err, stream)
}

// ConvergeFromClean checks that why-run changes nothing and predicts the first
// run, and that a second run changes nothing.
func (e Example) ConvergeFromClean(args ...string) {
	e.t.Helper()
	system := []string{"/etc", "/home", "/opt", "/srv", "/usr/local", "/var/cache", "/var/lib", "/var/log/apt", e.Dir}
	before := resourcetest.Snapshot(e.t, system...)
	predicted := e.Converge(append(args, "--why-run")...).OK()
	if diff := cmp.Diff(before, resourcetest.Snapshot(e.t, system...)); diff != "" {
		e.t.Fatalf("why-run changed the system (-before +after):\n%s", diff)
	}
	if diff := resourcetest.Mispredicted(predicted, e.Converge(args...).OK()); diff != "" {
		e.t.Errorf("why-run was wrong (-predicted +real):\n%s", diff)
	}
	e.Converge(args...).Unchanged()
}
