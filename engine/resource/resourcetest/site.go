// Package resourcetest tests resource types through the real engine, in a real
// temporary directory. [Run] is the suite that every type must pass; [Site] is
// for tests of a type's own.
package resourcetest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/events"
)

// Files is the content of files by their path in a site's folder. $DIR in the
// content stands for that folder.
type Files map[string]string

// Site is a site in a temporary folder, with a state directory of its own.
type Site struct {
	Dir string
	// Config and Options are used by every run, and may be changed.
	Config  engine.Config
	Options engine.Options

	t testing.TB
}

// NewSite writes files, which include site.hcl, to a new folder that every user
// can enter.
func NewSite(t testing.TB, types []*resource.Type, files Files) *Site {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.Chmod(filepath.Dir(base), 0o755))
	s := &Site{Dir: filepath.Join(base, "site"), t: t}
	s.Config = engine.Config{Path: s.Dir, Types: types, NodeName: "test"}
	s.Options = engine.Options{StateDir: filepath.Join(base, "state")}
	must(t, os.Mkdir(s.Dir, 0o755))
	for name, content := range files {
		s.Write(name, content)
	}
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Path returns the absolute path of a name in the site's folder.
func (s *Site) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// Write writes a file, making its folders.
func (s *Site) Write(name, content string) {
	s.t.Helper()
	must(s.t, os.MkdirAll(filepath.Dir(s.Path(name)), 0o755))
	must(s.t, os.WriteFile(s.Path(name), []byte(strings.ReplaceAll(content, "$DIR", s.Dir)), 0o644))
}

// Read returns the content of a file.
func (s *Site) Read(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(s.Path(name))
	must(s.t, err)
	return string(data)
}

// Sh runs a script with sh -e in the site's folder, and returns its trimmed
// output. If it fails, so does the test.
func (s *Site) Sh(script string) string {
	s.t.Helper()
	cmd := exec.Command("sh", "-exc", script)
	var trace strings.Builder
	cmd.Dir, cmd.Stderr, cmd.Env = s.Dir, &trace, append(os.Environ(), "DIR="+s.Dir)
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("script failed: %v\n%s%s", err, out, &trace)
	}
	return strings.TrimSpace(string(out))
}

// Result is the outcome of one run.
type Result struct {
	*engine.Report
	Err    error
	Events []events.Event

	t testing.TB
}

// NewResult returns the outcome of a run that was made some other way.
func NewResult(t testing.TB, report *engine.Report, err error, stream []events.Event) Result {
	return Result{report, err, stream, t}
}

// Apply converges the site.
func (s *Site) Apply() Result { return s.Run(s.t.Context(), false) }

// WhyRun predicts what [Site.Apply] would do.
func (s *Site) WhyRun() Result { return s.Run(s.t.Context(), true) }

// Run is [Site.Apply] or [Site.WhyRun] with a context.
func (s *Site) Run(ctx context.Context, whyRun bool) Result {
	result := Result{t: s.t}
	options := s.Options
	options.WhyRun = whyRun
	options.Handlers = append([]events.Handler{events.HandlerFunc(func(e events.Event) { result.Events = append(result.Events, e) })}, options.Handlers...)
	result.Report, result.Err = engine.Apply(ctx, s.Config, options)
	return result
}

// OK fails the test if the run failed.
func (r Result) OK() Result {
	r.t.Helper()
	if r.Err != nil {
		r.t.Fatalf("the run failed: %v\n%s", r.Err, r.Text())
	}
	return r
}

// Fails fails the test unless the run failed with all of these in its [Result.Text].
func (r Result) Fails(fragments ...string) Result {
	r.t.Helper()
	if r.Err == nil {
		r.t.Fatalf("the run succeeded, and should have failed with %q:\n%s", fragments, r.Text())
	}
	return r.Says(fragments...)
}

// Says fails the test unless all of these are in [Result.Text].
func (r Result) Says(fragments ...string) Result {
	r.t.Helper()
	text := r.Text()
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			r.t.Fatalf("the output lacks %q:\n%s", fragment, text)
		}
	}
	return r
}

// Unchanged fails the test unless the run succeeded and changed nothing.
func (r Result) Unchanged() Result {
	r.t.Helper()
	if r.OK().Changed() {
		r.t.Fatalf("the run should have changed nothing:\n%s", r.Text())
	}
	return r
}

// Updates returns "type[name] action" for each action that changed something
// or, in why-run, would or may.
func (r Result) Updates() (list []string) {
	for _, action := range r.Actions {
		if action.Error == "" {
			list = append(list, action.Resource+" "+action.Name)
		}
	}
	return list
}

// Text returns all the text in the run's events, a line or more for each.
func (r Result) Text() string {
	var text strings.Builder
	add := func(parts ...string) {
		for _, part := range parts {
			if part != "" {
				text.WriteString("  " + part + "\n")
			}
		}
	}
	for _, e := range r.Events {
		text.WriteString(strings.TrimSpace(string(e.Kind)+" "+e.Resource+" "+e.Action) + "\n")
		for _, change := range e.Changes {
			add(change.Summary, change.Diff)
			add(change.Notes...)
		}
		add(e.Reason, e.Unknown, e.Error, e.Output, e.Message)
		add(e.Assumptions...)
		if e.Declaration != nil {
			add(e.Declaration.Source...)
		}
		for _, diagnostic := range e.Diagnostics {
			add(diagnostic.String())
			add(diagnostic.Source...)
		}
	}
	return text.String()
}

// InContainer fails the test unless it runs in the throw-away container of the
// system tests. Call it before touching a package, service or account.
func InContainer(t testing.TB) {
	t.Helper()
	if _, err := os.Stat("/run/systemd/container"); err != nil || os.Getenv("CONVERGE_TEST_CONTAINER") != "1" {
		t.Fatal("this test changes the whole system; run it with make test-system")
	}
}
