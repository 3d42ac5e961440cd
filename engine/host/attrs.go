package host

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// CheckChange fails if changing or replacing have, with these attributes, would
// give another user what is not theirs. The Writer checks the same again.
func (a Attrs) CheckChange(have Info) error {
	want := a.On(have)
	gains := have.Perm&setuid != 0 && want.UID != have.UID || have.Perm&setgid != 0 && want.GID != have.GID
	if gains && a.Perm == nil && have.Kind == Regular && !trusted(have.UID) {
		return fmt.Errorf("refusing to keep the mode %s of %s under a new owner or group: uid %d could have set it; declare the mode", have.Perm, have.Path, have.UID)
	}
	return checkHardLink(have, true)
}

// SetAttrs sets the owner and mode of path itself, even if it is a link.
func (w *Writer) SetAttrs(path string, attrs Attrs) error {
	return w.at(path, func(p place) error {
		if err := setAttrsAt(p, attrs); err != nil {
			return err
		}
		err := w.did("change", p, nil)
		// Syncing only its directory need not make the new owner and mode durable.
		if file, unreadable := p.open(unix.O_RDONLY); unreadable == nil {
			defer file.Close()
			err = errors.Join(err, w.host.unsynced.addFile(file))
		}
		return err
	})
}

func setAttrsAt(p place, attrs Attrs) error {
	if attrs == (Attrs{}) {
		return nil
	}
	seen, err := statAt(p.dir, p.name, p.path)
	if err != nil {
		return err
	}
	// Opening a device or a pipe for real would have effects.
	flags := unix.O_RDONLY
	if seen.Kind != Regular && seen.Kind != Directory {
		flags = noAccess
	}
	file, err := p.open(flags)
	if errors.Is(err, unix.EACCES) { // The owner may change a file that it cannot read.
		file, err = p.open(noAccess)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	have, err := checkOpened(int(file.Fd()), seen, true)
	if err != nil {
		return err
	}
	return setAttrsOf(file, have, attrs)
}

// setAttrsOf changes the open file that have describes, whatever has taken its
// name since. If the owner cannot be set, the mode stays too.
func setAttrsOf(file *os.File, have Info, attrs Attrs) error {
	if err := attrs.CheckChange(have); err != nil {
		return err
	}
	setMode := func(perm Perm, needed bool) error {
		if !needed || have.Kind == Symlink {
			return nil
		}
		return refusal("set the mode of", have.Path, chmod(file, perm))
	}
	want := attrs.On(have)
	if want.UID == have.UID && want.GID == have.GID {
		return setMode(want.Perm, want.Perm != have.Perm)
	}
	// Narrow the mode first, so that the new owner never has the old rights.
	narrow := have.Perm & want.Perm
	if err := setMode(narrow, narrow != have.Perm); err != nil {
		return err
	}
	if err := keepingCapabilities(file, func() error { return chown(file, want.UID, want.GID) }); err != nil {
		return errors.Join(refusal("set the owner of", have.Path, err), setMode(have.Perm, narrow != have.Perm))
	}
	return setMode(want.Perm, true) // A change of owner clears setuid and setgid.
}
