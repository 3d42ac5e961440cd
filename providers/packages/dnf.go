package packages

import (
	"context"
	"errors"
	"slices"

	"github.com/converge/converge/engine/host"
)

// Dnf is the backend of the RHEL, Fedora and Amazon families. dnf writes logs
// and caches whatever it is asked, so plans come from rpm's database alone.
type Dnf struct{}

func (d Dnf) transaction(_ context.Context, m machine, r Request, work []Change) (Transaction, error) {
	t := Transaction{Changes: work}
	switch r.Action {
	case Reconfig:
		return t, errors.New("dnf cannot reconfigure a package")
	case Lock, Unlock:
		t.Missing = requireVersionLock(m.host)
		t.Apply = func(ctx context.Context, w *host.Writer) error {
			_, err := w.Run(ctx, versionLock(r, r.Action == Lock, work))
			return err
		}
		return t, nil
	case Remove, Purge:
		t.Caveats = []string{"dnf also removes whatever depends on it"}
	case Install, Upgrade:
		t.Caveats = []string{"dnf chooses versions and dependencies when it runs; assuming that its repositories have what is declared"}
	}
	t.Apply = func(ctx context.Context, w *host.Writer) error { return d.commit(ctx, w, r, work) }
	return t, nil
}

func dnfCommand(r Request, args ...string) host.Command {
	// Removing a package must not take away others that merely came with it.
	c := r.command(nil, slices.Concat([]string{"dnf", "-y", "--setopt=clean_requirements_on_remove=False"}, r.Options, args)...)
	c.Uninterruptible = true
	return c
}

func versionLock(r Request, lock bool, changes []Change) host.Command {
	verb := "delete"
	if lock {
		verb = "add"
	}
	r.Options = nil
	return dnfCommand(r, append([]string{"versionlock", verb}, names(changes)...)...)
}

func (d Dnf) commit(ctx context.Context, w *host.Writer, r Request, work []Change) (err error) {
	upgrades := filter(work, func(c Change) bool { return c.unsure() && c.file.Path == "" })
	rest := filter(work, func(c Change) bool { return !slices.Contains(names(upgrades), c.Name) })
	if len(upgrades) > 0 {
		if newer, err := upgradable(ctx, w, r, upgrades); err != nil {
			return err
		} else if !newer {
			upgrades = nil
		}
	}
	if len(upgrades)+len(rest) == 0 {
		return host.ErrUnchanged
	}

	var commands []host.Command
	if held := filter(rest, isHeld); len(held) > 0 {
		// A lock names a version, so it goes first and is made anew afterwards.
		release, restore := versionLock(r, false, held), versionLock(r, true, held)
		release.Incidental, restore.Incidental = true, true
		commands = append(commands, release)
		if r.Action.installs() {
			defer func() {
				_, restoreErr := w.Run(context.WithoutCancel(ctx), restore)
				err = errors.Join(err, restoreErr)
			}()
		}
	}
	if len(rest) > 0 {
		verb := "remove"
		if r.Action.installs() {
			verb = "install"
		}
		commands = append(commands, dnfCommand(r, append([]string{verb}, arguments(rest, "-")...)...))
	}
	if len(upgrades) > 0 {
		commands = append(commands, dnfCommand(r, append([]string{"upgrade"}, names(upgrades)...)...))
	}
	for _, c := range commands {
		if _, err := w.Run(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// upgradable reports whether any of the packages has a newer version.
func upgradable(ctx context.Context, w *host.Writer, r Request, changes []Change) (bool, error) {
	const updatesAvailable = 100
	c := dnfCommand(r, append([]string{"check-update"}, names(changes)...)...)
	c.Returns, c.Incidental, c.Uninterruptible = []int{0, updatesAvailable}, true, false
	result, err := w.Run(ctx, c)
	return result.Status == updatesAvailable, err
}

// RefreshSource downloads the metadata of one repository, and fails if it cannot.
func (Dnf) RefreshSource(ctx context.Context, w *host.Writer, s Settings, id string) error {
	c := s.command(nil, "dnf", "-y", "--repo="+id, "--refresh", "--setopt="+id+".skip_if_unavailable=False", "makecache")
	c.Incidental = true
	_, err := w.Run(ctx, c)
	return err
}
