package packages

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/converge/converge/engine/host"
)

// answersRecord holds, for each package, the digest of the answers that it was
// last configured with.
const answersRecord = "debconf"

func answersDigest(r Request) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(r.Answers))) }

// answering runs c, which configures these packages, with r's answers in place.
func answering(ctx context.Context, w *host.Writer, r Request, changes []Change, c host.Command) error {
	if r.Answers == "" {
		return runLocked(ctx, w, r.LockTimeout, c)
	}
	preseed := dpkgCommand(r, "debconf-set-selections")
	preseed.Input, preseed.Incidental = r.Answers, true
	for _, c := range []host.Command{preseed, c} {
		if err := runLocked(ctx, w, r.LockTimeout, c); err != nil {
			return err
		}
	}
	for _, name := range names(changes) {
		if err := host.SaveRecord(w, answersRecord, name, answersDigest(r)); err != nil {
			return err
		}
	}
	return nil
}

// answered is the effects of [answering].
func answered(h *host.Reader, r Request, changes []Change) (effects []host.Effect) {
	if r.Answers == "" || !r.Action.installs() && r.Action != Reconfig {
		return nil
	}
	for _, name := range names(changes) {
		effects = append(effects, host.Recorded(h, answersRecord, name, answersDigest(r)))
	}
	return effects
}

// reconfigure plans dpkg-reconfigure for the packages whose answers changed, or
// for all of them if there are no answers.
func reconfigure(m machine, r Request, work []Change) (t Transaction, err error) {
	for _, c := range work {
		last, _, err := host.LoadRecord[string](m.host, answersRecord, c.Name)
		if err != nil {
			return t, err
		}
		if r.Answers == "" || last != answersDigest(r) {
			t.Changes = append(t.Changes, c)
		}
	}
	changes := t.Changes
	t.Apply = func(ctx context.Context, w *host.Writer) error {
		args := append([]string{"dpkg-reconfigure", "--frontend=noninteractive", "--"}, names(changes)...)
		return answering(ctx, w, r, changes, dpkgCommand(r, args...))
	}
	return t, nil
}
