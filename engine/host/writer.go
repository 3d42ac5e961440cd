package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Without a declared mode, new files get these less the umask. So a lax umask
// never makes a file writable by others.
const (
	defaultFilePerm Perm = 0o644
	defaultDirPerm  Perm = 0o755
	setgid          Perm = 0o2000
)

// Observer hears what a [Writer] reports while it works.
type Observer interface {
	Progress(percent int)
	Output(line string)
	Note(text string)
}

// Writer changes the machine on behalf of one resource action. It works
// through descriptors, so a symbolic link swapped into a path cannot lead it
// elsewhere. Progress, Output and Note are safe for concurrent use.
type Writer struct {
	Observer
	host     *Host
	repeated bool
	touched  bool
}

// Writer returns the means to change the machine. repeated says that the next
// run will plan the same action again, whatever becomes of this one.
func (h *Host) Writer(observer Observer, repeated bool) *Writer {
	return &Writer{Observer: observer, host: h, repeated: repeated}
}

// Reader returns the view of the machine as it is now.
func (w *Writer) Reader() *Reader { return w.host.reader }

// Touched reports whether anything was changed. A failed command does not count.
func (w *Writer) Touched() bool { return w.touched }

// place is a name in an open directory.
type place struct {
	dir        int
	name, path string
}

func (p place) stat() (Info, error) { return allowAbsent(statAt(p.dir, p.name, p.path)) }

func (p place) open(flags int) (*os.File, error) {
	fd, err := unix.Openat(p.dir, p.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, pathError("open", p.path, err)
	}
	return os.NewFile(uintptr(fd), p.path), nil
}

// at calls do with the place of path, whose last component is not followed.
func (w *Writer) at(path string, do func(place) error) error {
	info, err := w.Reader().Find(path)
	if err != nil {
		return err
	}
	dir, err := openResolved(filepath.Dir(info.Path), searchOnly|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer closeFD(dir)
	return do(place{dir, filepath.Base(info.Path), info.Path})
}

// did records the outcome of a system call that changes p.
func (w *Writer) did(op string, p place, err error) error {
	if errors.Is(err, unix.EPERM) && os.Geteuid() == 0 {
		err = fmt.Errorf("%w (is it, or its directory, immutable? see lsattr)", err)
	}
	if err != nil {
		return pathError(op, p.path, err)
	}
	w.touched = true
	w.host.current.Clear()
	return w.host.unsynced.addDir(p)
}

// Mkdir makes a directory. Like a file, it is staged and then renamed, so it
// never shows with another owner or mode.
func (w *Writer) Mkdir(path string, attrs Attrs) error {
	return w.at(path, func(p place) error {
		perm := defaultDirPerm
		if attrs.Perm != nil {
			perm = 0o700
		}
		staged, err := w.host.stage(p, func(s place) error { return unix.Mkdirat(s.dir, s.name, uint32(perm)) })
		if err != nil {
			return err
		}
		return w.promote(staged, p, setAttrsAt(staged, attrs))
	})
}

// Symlink makes path a symbolic link to target, atomically replacing anything
// but a directory. The mode in attrs is ignored.
func (w *Writer) Symlink(target, path string, attrs Attrs) error {
	defer w.host.Expire()
	return w.at(path, func(p place) error {
		staged, err := w.host.stage(p, func(s place) error { return unix.Symlinkat(target, s.dir, s.name) })
		if err != nil {
			return err
		}
		return w.promote(staged, p, setAttrsAt(staged, attrs))
	})
}

// Link makes path a hard link to target, atomically replacing anything but a
// directory.
func (w *Writer) Link(target, path string) error {
	defer w.host.Expire()
	return w.at(target, func(from place) error {
		return w.at(path, func(p place) error {
			staged, err := w.host.stage(p, func(s place) error { return unix.Linkat(from.dir, from.name, s.dir, s.name, 0) })
			if err != nil {
				return err
			}
			return w.promote(staged, p, nil)
		})
	})
}

// promote renames staged to p, or removes it if it could not be prepared.
func (w *Writer) promote(staged, p place, prepared error) error {
	err := prepared
	if err == nil {
		err = w.did("replace", p, unix.Renameat(staged.dir, staged.name, p.dir, p.name))
	}
	if err != nil {
		discard(staged)
	}
	return err
}

// SetAttrs sets the owner and mode of path itself, even if it is a link.
func (w *Writer) SetAttrs(path string, attrs Attrs) error {
	return w.at(path, func(p place) error {
		if err := setAttrsAt(p, attrs); err != nil {
			return err
		}
		return w.did("change", p, nil)
	})
}

func setAttrsAt(p place, attrs Attrs) error {
	if attrs == (Attrs{}) {
		return nil
	}
	have, err := statAt(p.dir, p.name, p.path)
	if err != nil {
		return err
	}
	want := attrs.On(have)
	owned := want.UID == have.UID && want.GID == have.GID
	if !owned {
		// Narrow the mode first, so that the new owner never has the old rights.
		if narrow := have.Perm & want.Perm; narrow != have.Perm && have.Kind != Symlink {
			if err := chmodAt(p, narrow); err != nil {
				return pathError("set the mode of", p.path, err)
			}
		}
		if err := keepingCapabilities(p, have, func() error {
			return unix.Fchownat(p.dir, p.name, want.UID, want.GID, unix.AT_SYMLINK_NOFOLLOW)
		}); err != nil {
			return pathError("set the owner of", p.path, err)
		}
	}
	// A change of owner clears setuid and setgid.
	if have.Kind == Symlink || owned && want.Perm == have.Perm {
		return nil
	}
	return pathError("set the mode of", p.path, chmodAt(p, want.Perm))
}

// Touch sets the access and modification times of path to now.
func (w *Writer) Touch(path string) error {
	return w.at(path, func(p place) error {
		return w.did("touch", p, unix.UtimesNanoAt(p.dir, p.name, nil, unix.AT_SYMLINK_NOFOLLOW))
	})
}

// Remove deletes a file, a link or an empty directory, if it is there.
func (w *Writer) Remove(path string) error { return w.remove(path, false) }

// RemoveAll deletes path and all below it. It follows no link and does not
// enter a file system that is mounted below.
func (w *Writer) RemoveAll(path string) error { return w.remove(path, true) }

func (w *Writer) remove(path string, recursive bool) error {
	defer w.host.Expire()
	return w.at(path, func(p place) error {
		if recursive {
			if err := w.Reader().CheckRemovable(p.path); err != nil {
				return err
			}
		}
		removed, err := removeAt(p, recursive)
		if !removed {
			return err
		}
		return errors.Join(err, w.did("delete", p, nil))
	})
}

// removeAt reports whether it deleted anything, even when it then failed.
func removeAt(p place, recursive bool) (removed bool, err error) {
	info, err := p.stat()
	if err != nil || !info.Exists() {
		return false, err
	}
	flags := 0
	if info.Kind == Directory {
		flags = unix.AT_REMOVEDIR
		if recursive {
			if removed, err = emptyDir(p); err != nil {
				return removed, err
			}
		}
	}
	err = unix.Unlinkat(p.dir, p.name, flags)
	return removed || err == nil, pathError("delete", p.path, err)
}

func emptyDir(p place) (removed bool, err error) {
	dir, err := p.open(unix.O_RDONLY | unix.O_DIRECTORY)
	if err != nil {
		return false, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for i := 0; i < len(names) && err == nil; i++ {
		var gone bool
		gone, err = removeAt(place{int(dir.Fd()), names[i], filepath.Join(p.path, names[i])}, true)
		removed = removed || gone
	}
	return removed, err
}

// CheckRemovable fails if deleting the tree at a resolved path would reach
// into a mounted file system, whose data belongs to something else.
func (r *Reader) CheckRemovable(path string) error {
	mounts, err := r.Mounts()
	for point := range mounts {
		if below, _ := filepath.Rel(path, point); filepath.IsLocal(below) {
			return fmt.Errorf("refusing to delete %s: a file system is mounted on %s", path, point)
		}
	}
	if path == "/" {
		return pathError("delete", path, fs.ErrInvalid)
	}
	return err
}
