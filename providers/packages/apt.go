package packages

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/converge/converge/engine/host"
)

// Apt is the backend of the Debian family.
type Apt struct{}

func (a Apt) transaction(ctx context.Context, m machine, r Request, work []Change) (Transaction, error) {
	if r.Action == Reconfig {
		return reconfigure(m, r, work)
	}
	index, err := readIndex(m.host)
	if err != nil {
		return Transaction{}, err
	}
	if index.empty && !r.refreshTried && slices.ContainsFunc(work, needsIndex) {
		return a.postpone(r, work, true, "the package index is empty, so it is refreshed first; assuming that it then has what is declared"), nil
	}
	if !r.cleared {
		if obstacle, err := aptObstacle(m, r, work); obstacle != "" || err != nil {
			return a.postpone(r, work, false, obstacle), err
		}
	}
	t, err := preview(ctx, m, r, work)
	if t.Missing != nil && index.stale && !r.refreshTried && !r.Action.removes() {
		return a.postpone(r, work, true, t.Missing.Error()+"; assuming that this changes when the index, which is out of date, is refreshed"), nil
	}
	changes := t.Changes
	t.Apply = func(ctx context.Context, w *host.Writer) error {
		err := commit(ctx, w, r, changes)
		if errors.As(err, new(fetchError)) && !r.refreshTried && !refreshed(w.Reader()).Load() {
			w.Note("a download failed, so the package index is refreshed")
			return a.clearAndApply(ctx, w, r, true)
		}
		return err
	}
	return t, err
}

// needsIndex reports whether the package must be looked up in the index.
func needsIndex(c Change) bool {
	return c.Action.installs() && c.file.Path == "" || c.Action == Lock && !c.present()
}

// aptObstacle says why apt cannot yet be asked what it would do, or is empty.
func aptObstacle(m machine, r Request, work []Change) (string, error) {
	if busy, err := heldLock(m.host); busy != "" || err != nil {
		return busy + ", so the details are worked out after waiting for it", err
	}
	if needsRepair(m.database, r.Action) {
		return "an earlier run of dpkg did not finish, so its work is completed first", nil
	}
	for _, c := range work {
		if c.file.Path != "" && (c.file.Predicted || !c.file.Exists()) {
			return "assuming that " + c.file.Path + " will hold " + c.Name, nil
		}
	}
	return "", nil
}

// postpone returns a transaction that clears the way and then plans again.
func (a Apt) postpone(r Request, work []Change, refresh bool, caveat string) Transaction {
	return Transaction{Changes: work, Caveats: []string{caveat}, deferred: true, Apply: func(ctx context.Context, w *host.Writer) error {
		return a.clearAndApply(ctx, w, r, refresh)
	}}
}

// clearAndApply waits, refreshes and repairs, then plans and applies r. A dead
// repository or a broken package need not stand in its way (r may be the cure),
// so their errors count only if it fails.
func (a Apt) clearAndApply(ctx context.Context, w *host.Writer, r Request, refresh bool) error {
	if err := awaitLocks(ctx, w, r.LockTimeout); err != nil {
		return err
	}
	w.Expire()
	db, err := a.database(ctx, w.Reader())
	if err != nil {
		return err
	}
	var trouble error
	if refresh && !refreshed(w.Reader()).Load() {
		trouble = a.Refresh(ctx, w, r.Settings)
	}
	repairing := !r.cleared && needsRepair(db, r.Action)
	if repairing {
		trouble = errors.Join(trouble, repair(ctx, w, r))
	}
	if trouble != nil {
		w.Note("going on, although " + trouble.Error())
	}

	r.cleared, r.refreshTried = true, r.refreshTried || refresh
	t, err := Plan(ctx, w.Reader(), a, r)
	switch err = cmp.Or(err, t.Missing); {
	case err != nil:
	case len(t.Changes) > 0:
		for _, note := range t.Notes() {
			w.Note(note)
		}
		err = t.Apply(ctx, w)
	case repairing && trouble == nil:
	default:
		// After trouble, finding nothing to do proves nothing.
		return cmp.Or(trouble, host.ErrUnchanged)
	}
	if err == nil || errors.Is(err, host.ErrUnchanged) {
		return err
	}
	return errors.Join(err, trouble)
}
