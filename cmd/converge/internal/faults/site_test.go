package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

// The folder of a generated site has these besides site.hcl.
const (
	// tree has all that the site manages.
	tree = "tree"
	// ledger has a line for each command that ran and, under the tracer, for
	// each path that converge changed.
	ledger = "ledger"
	// tried has a file for each flaky command that has had its one failure.
	tried = "tried"
)

// site is a generated site, and what the tests must know of it.
type site struct {
	top []*declaration
	// all has the inner declarations too.
	all   []*declaration
	edges []edge
	// files lie beside site.hcl, and the script setup makes the starting state.
	files resourcetest.Files
	setup []string
	// flaky names the commands that fail the first time.
	flaky []string
	// paths has those in the tree that some resource manages.
	paths []string
}

// declaration is a resource. Each has a name of its own, and each custom
// resource a type of its own.
type declaration struct {
	kind, name string
	// action is what a notification asks of it.
	action string
	lines  []string
	parent *declaration
	body   []*declaration

	// mark is the ledger's line for a change to it.
	mark string
	// unconditional is set on a command that runs whenever it is due.
	unconditional bool
	// waits is set if its action is nothing.
	waits   bool
	guarded bool
	// blind is set if its guard or property may read what why-run cannot predict.
	blind bool
	// A resource is no target if running out of turn could fail or end in
	// another state. A mute one notifies nothing.
	noTarget, mute bool
	// rank orders a scope so that notifications never lead back.
	rank int
}

type edge struct {
	from, to *declaration
	timing   string
}

func (d *declaration) address() string { return d.kind + "[" + d.name + "]" }

func (d *declaration) add(format string, args ...any) *declaration {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
	return d
}

// within reports whether d is outer, or in its body at any depth.
func (d *declaration) within(outer *declaration) bool {
	return d == outer || d.parent != nil && d.parent.within(outer)
}

// marks returns the ledger's lines that mean that d has changed.
func (d *declaration) marks() []string {
	marks := []string{d.mark}
	for _, inner := range d.body {
		marks = append(marks, inner.marks()...)
	}
	return marks
}

// witness returns a line that the ledger gets each time d's action is due, if
// there is one. Other targets show in the end state.
func (d *declaration) witness() string {
	if d.unconditional {
		return d.mark
	}
	i := slices.IndexFunc(d.body, func(inner *declaration) bool { return !inner.waits && inner.witness() != "" })
	if d.guarded || i < 0 {
		return ""
	}
	return d.body[i].witness()
}

func render(declarations []*declaration, indent string) string {
	var text strings.Builder
	for _, d := range declarations {
		fmt.Fprintf(&text, "%s%s %q {\n", indent, d.kind, d.name)
		for _, line := range d.lines {
			text.WriteString(indent + "  " + strings.ReplaceAll(line, "\n", "\n  "+indent) + "\n")
		}
		text.WriteString(indent + "}\n")
	}
	return text.String()
}

func (s *site) String() string {
	text := render(s.top, "")
	for _, d := range s.all {
		if d.body != nil {
			text += fmt.Sprintf("resource %q {\n  action \"run\" {\n%s  }\n}\n", d.kind, render(d.body, "    "))
		}
	}
	return text
}

// install puts the site, in its starting state, in a new folder.
func (s *site) install(t *testing.T) *resourcetest.Site {
	t.Helper()
	installed := resourcetest.NewSite(t, resources.Builtin(), s.files)
	installed.Write("site.hcl", s.String())
	installed.Write(ledger, "")
	setup := strings.Join(s.setup, "\n")
	installed.Sh("mkdir -p " + tree + " " + tried + "\n" + setup)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("site.hcl:\n%s\nsetup:\n%s", s, setup)
		}
	})
	return installed
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
