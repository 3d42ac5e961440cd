package packages

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/converge/converge/engine/host"
)

// Plan returns the transaction that makes r true.
func Plan(ctx context.Context, h *host.Reader, b Backend, r Request) (Transaction, error) {
	db, err := b.database(ctx, h)
	if err != nil {
		return Transaction{}, err
	}
	m := machine{db, h}
	work, err := pending(ctx, b, m, r)
	if err != nil || len(work) == 0 {
		return Transaction{}, err
	}
	t, err := b.transaction(ctx, m, r, work)
	if err != nil || len(t.Changes) == 0 {
		return Transaction{}, err
	}
	if err := respectHolds(r, t); err != nil {
		return Transaction{}, err
	}
	t.Effects = answered(h, r, t.Changes)
	for _, c := range slices.Concat(t.Changes, t.Collateral) {
		t.Effects = append(t.Effects, m.assume(c.after()))
		if c.file.Path != "" && !c.file.Exists() {
			t.Missing = fmt.Errorf("the source %s does not exist", c.file.Path)
		}
	}
	if r.Action != Lock && r.Action != Unlock {
		t.Effects = append(t.Effects, host.Opaque{})
	}
	if apply, changes := t.Apply, t.Changes; !t.deferred {
		t.Apply = func(ctx context.Context, w *host.Writer) error {
			if err := apply(ctx, w); err != nil {
				return err
			}
			return confirm(context.WithoutCancel(ctx), w.Reader(), b, changes)
		}
	}
	return t, nil
}

// pending returns the packages of r that the database shows to need work.
func pending(ctx context.Context, b Backend, m machine, r Request) (work []Change, err error) {
	for _, w := range r.Packages {
		var file host.Info
		if w.File != "" {
			if file, err = m.host.FindTarget(w.File); err != nil {
				return nil, err
			}
			if w, err = identify(ctx, b, m, r.Action, w, file); err != nil {
				return nil, err
			}
		}
		for _, p := range m.standsFor(r.Action, w) {
			c := Change{Package: p, Action: r.Action}
			if r.Action.installs() || r.Action.removes() {
				c.To, c.exact = w.Version, w.Version != ""
			}
			if r.Action.installs() {
				c.file = file
			}
			arriving := c.file.Predicted && !c.exact
			if (arriving || due(r.Action, p, w.Version)) && !slices.Contains(names(work), p.Name) {
				work = append(work, c)
			}
		}
	}
	return work, nil
}

// identify takes the name and version from w's file, if that can be read.
func identify(ctx context.Context, b Backend, m machine, action Action, w Wanted, file host.Info) (Wanted, error) {
	if !file.Exists() || file.Predicted {
		return w, nil
	}
	p, err := b.inspect(ctx, m.host, file)
	if err == nil {
		err = cmp.Or(CheckName(p.Name), CheckVersion(p.Version))
	}
	switch {
	case err != nil:
		return w, fmt.Errorf("read the package %s: %w", file.Path, err)
	case !action.installs():
		return Wanted{p.Name, w.Version, w.File}, nil
	case !p.is(w.Version):
		return w, fmt.Errorf("%s holds %s %s, and not the declared version %s", file.Path, p.Name, p.Version, w.Version)
	}
	return Wanted{p.Name, p.Version, w.File}, nil
}

// respectHolds refuses to change a package that someone else has held.
func respectHolds(r Request, t Transaction) error {
	if !r.Action.installs() && !r.Action.removes() {
		return nil
	}
	if held := filter(t.Collateral, isHeld); len(held) > 0 {
		return fmt.Errorf("cannot %s: that would change %s, which is held", t.Summary(), describe(held))
	}
	held := filter(t.Changes, func(c Change) bool { return c.Held && !c.unsure() })
	if len(held) == 0 || r.OwnsHolds {
		return nil
	}
	advice := fmt.Sprintf(`action = ["unlock", %q] would release it`, r.Action)
	if r.Action.installs() {
		advice += fmt.Sprintf(`, and action = [%q, "lock"] would move the hold to the new version`, r.Action)
	}
	return fmt.Errorf("cannot %s %s: it is held, and not by this resource; %s", r.Action, describe(held), advice)
}

// confirm catches a package manager that succeeded without doing as asked, which
// would otherwise be a change in every run.
func confirm(ctx context.Context, h *host.Reader, b Backend, changes []Change) error {
	db, err := b.database(ctx, h)
	if err != nil {
		return err
	}
	for _, c := range changes {
		w := Wanted{Name: c.Name}
		if c.exact {
			w.Version = c.To
		}
		action := c.Action
		if action == Upgrade {
			action = Install
		}
		if p := (machine{db, h}).standsFor(action, w)[0]; action != Reconfig && due(action, p, w.Version) {
			return fmt.Errorf("%s succeeded, but did not %s %s; check its name, its version and the options", db.manager, c.Action, c)
		}
	}
	return nil
}
