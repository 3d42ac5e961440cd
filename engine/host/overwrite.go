package host

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// overwrite copies the staged file into the one at target, which keeps its inode.
func (w *Writer) overwrite(target place, seen Info, staged *os.File, attrs Attrs) error {
	size, err := staged.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	file, err := target.open(unix.O_WRONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	old, err := checkOpened(int(file.Fd()), seen, true)
	if err != nil {
		return err
	}
	err = keepingCapabilities(file, func() error {
		if err := reserve(file, size); err != nil {
			return pathError("write", target.path, err)
		}
		// The mode comes first, so that new content is never open to the old readers.
		if err := setAttrsOf(file, old, attrs); err != nil {
			return err
		}
		old = attrs.On(old)
		if err := w.did("write", target, nil); err != nil {
			return err
		}
		if _, err := io.Copy(file, io.NewSectionReader(staged, 0, size)); err != nil || size >= old.Size {
			return err
		}
		return file.Truncate(size)
	})
	// A write by anyone but root clears these.
	if old.Perm&(setuid|setgid) != 0 {
		err = errors.Join(err, pathError("set the mode of", target.path, chmod(file, old.Perm)))
	}
	if err != nil {
		return err
	}
	if err := file.Sync(); !errors.Is(err, unix.EINVAL) { // /proc and /sys cannot sync.
		return err
	}
	return nil
}
