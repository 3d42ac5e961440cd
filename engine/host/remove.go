package host

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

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
	}
	// Trying first keeps out of a mount that the mount table did not show: it is
	// busy, rather than not empty.
	err = unix.Unlinkat(p.dir, p.name, flags)
	if recursive && (errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST)) {
		if removed, err = emptyDir(p); err != nil {
			return removed, err
		}
		err = unix.Unlinkat(p.dir, p.name, flags)
	}
	return removed || err == nil, refusal("delete", p.path, err)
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
