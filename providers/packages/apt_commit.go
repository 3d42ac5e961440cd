package packages

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/converge/converge/engine/host"
)

// dpkgCommand returns a command that may run dpkg, and so must neither prompt
// nor stop half-way.
func dpkgCommand(r Request, args ...string) host.Command {
	ucf := "UCF_FORCE_CONFFOLD"
	if r.OverwriteConfig {
		ucf = "UCF_FORCE_CONFFNEW"
	}
	c := r.command(map[string]string{
		"DEBIAN_FRONTEND": "noninteractive", "APT_LISTCHANGES_FRONTEND": "none", "APT_LISTBUGS_FRONTEND": "none", ucf: "1",
	}, args...)
	c.Uninterruptible = true
	return c
}

// configChoice returns dpkg's answer about a locally changed configuration file.
func configChoice(r Request) []string {
	if r.OverwriteConfig {
		return []string{"--force-confnew"}
	}
	return []string{"--force-confdef", "--force-confold"}
}

func aptGet(r Request, args ...string) host.Command {
	line := append([]string{"apt-get", "-o", "Dpkg::Use-Pty=0"}, aptSelection(r)...)
	for _, option := range configChoice(r) {
		line = append(line, "-o", "Dpkg::Options::="+option)
	}
	return dpkgCommand(r, append(line, args...)...)
}

// aptGetArguments is shared by the simulation and the real thing.
func aptGetArguments(r Request, changes []Change) []string {
	verb, targets := string(r.Action), names(changes)
	if r.Action.installs() {
		verb, targets = "install", arguments(changes, "=")
	}
	return slices.Concat([]string{"-q", "-y", "--allow-downgrades"}, r.Options, []string{verb, "--"}, targets)
}

// commit makes changes that were resolved against the index.
func commit(ctx context.Context, w *host.Writer, r Request, changes []Change) error {
	if r.Action == Lock || r.Action == Unlock {
		return runLocked(ctx, w, r.LockTimeout, aptMark(r, r.Action == Lock, changes))
	}
	args, held := aptGetArguments(r, changes), filter(changes, isHeld)
	if len(held) > 0 {
		args = append([]string{"--allow-change-held-packages"}, args...)
	}
	if r.Action.removes() {
		return runLocked(ctx, w, r.LockTimeout, aptGet(r, args...))
	}
	err := answering(ctx, w, r, changes, aptGet(r, args...))
	if len(held) > 0 {
		// Installing clears a hold, even if it fails later on.
		restore := aptMark(r, true, held)
		restore.Incidental = true
		err = errors.Join(err, runLocked(context.WithoutCancel(ctx), w, r.LockTimeout, restore))
	}
	return err
}

func aptMark(r Request, hold bool, changes []Change) host.Command {
	verb := "unhold"
	if hold {
		verb = "hold"
	}
	return dpkgCommand(r, slices.Concat([]string{"apt-mark"}, aptSelection(r), []string{verb, "--"}, names(changes))...)
}

// needsRepair reports whether an earlier dpkg left work that is in the way. A
// removal needs only an empty journal: it may be the cure for a broken package.
func needsRepair(db *database, action Action) bool {
	return db.interrupted || db.unfinished && action.installs()
}

// repair finishes what an earlier dpkg began. It removes nothing.
func repair(ctx context.Context, w *host.Writer, r Request) (err error) {
	for _, c := range []host.Command{
		dpkgCommand(r, slices.Concat([]string{"dpkg"}, configChoice(r), []string{"--configure", "--pending"})...),
		aptGet(r, "-q", "-y", "--fix-broken", "--no-remove", "install"),
	} {
		c.Incidental = true
		if err = runLocked(ctx, w, r.LockTimeout, c); err == nil {
			return nil
		}
	}
	return fmt.Errorf("the unfinished work of an earlier dpkg could not be completed (see dpkg --audit): %w", err)
}
