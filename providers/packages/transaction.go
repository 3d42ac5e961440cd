package packages

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
)

// Change is what happens to one package.
type Change struct {
	// Package is its state before.
	Package
	Action Action
	// To is the version to install or to remove, if that is known.
	To string

	// exact says that To was declared, and is not merely the candidate.
	exact bool
	// file is the local package; its Path is empty if there is none.
	file host.Info
}

// after returns the state of the package once it is changed.
func (c Change) after() Package {
	p := c.Package
	switch c.Action {
	case Install, Upgrade:
		return Package{Name: p.Name, Version: c.To, Status: Installed, Held: p.Held}
	case Remove:
		p.Status, p.Held = ConfigOnly, false
	case Purge:
		return Package{Name: p.Name}
	case Lock, Unlock:
		p.Held = c.Action == Lock
	case Reconfig:
	}
	return p
}

// unsure reports whether the package may turn out to be as it should.
func (c Change) unsure() bool { return c.Action.installs() && c.Status == Installed && c.To == "" }

func (c Change) String() string {
	switch {
	case !c.Action.installs():
		return strings.TrimSpace(c.Name + " " + cmp.Or(c.To, c.Version))
	case c.Status == Broken:
		return strings.TrimSpace(c.Name+" "+c.To) + " (left unfinished)"
	case c.Status == Installed && c.Version != "":
		return strings.TrimSpace(c.Name+" "+c.To) + " (from " + c.Version + ")"
	}
	return strings.TrimSpace(c.Name + " " + c.To)
}

// Transaction is the work that a [Request] needs. Without Changes there is none.
type Transaction struct {
	// Changes is what was asked for, and Collateral what comes with it.
	Changes, Collateral []Change
	// Caveats says what the plan assumes or cannot know.
	Caveats []string
	// Missing is why it cannot be done as things stand. The rest describes it
	// as if it could.
	Missing error
	// Effects lets later plans see the packages as they would be.
	Effects []host.Effect
	// Apply returns [host.ErrUnchanged] if it finds nothing to do.
	Apply func(context.Context, *host.Writer) error

	// deferred says that Apply plans again, once it can know more.
	deferred bool
}

// Maybe reports whether only trying tells if anything changes.
func (t Transaction) Maybe() bool { return every(t.Changes, Change.unsure) }

// Summary says what was asked for, in the imperative.
func (t Transaction) Summary() string {
	return string(t.Changes[0].Action) + " " + describe(t.Changes)
}

// Notes lists the collateral changes and the caveats.
func (t Transaction) Notes() (notes []string) {
	for _, action := range []Action{Install, Upgrade, Remove, Purge} {
		if changes := filter(t.Collateral, func(c Change) bool { return c.Action == action }); len(changes) > 0 {
			notes = append(notes, "also "+string(action)+" "+describe(changes))
		}
	}
	return append(notes, t.Caveats...)
}

func describe(changes []Change) string { return strings.Join(words(changes, Change.String), ", ") }

func names(changes []Change) []string {
	return words(changes, func(c Change) string { return c.Name })
}

// arguments spells changes for a command line, with separator before a version.
func arguments(changes []Change, separator string) []string {
	return words(changes, func(c Change) string {
		switch {
		case c.file.Path != "":
			return c.file.Path
		case c.exact:
			return c.Name + separator + c.To
		}
		return c.Name
	})
}

func words(changes []Change, word func(Change) string) (list []string) {
	for _, c := range changes {
		list = append(list, word(c))
	}
	return list
}

func filter(changes []Change, keep func(Change) bool) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !keep(c) })
}

func every(changes []Change, is func(Change) bool) bool {
	return len(filter(changes, is)) == len(changes)
}

func isHeld(c Change) bool { return c.Held }
