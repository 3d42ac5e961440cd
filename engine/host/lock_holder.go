package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// LockHolder describes the process that holds an fcntl lock on path, without
// taking the lock. It is empty if there is none, or if the running user may not
// open the file. Looking drops any such lock that this process holds on it.
func (r *Reader) LockHolder(path string) (string, error) {
	info, err := r.host.reader.FindTarget(path)
	if err != nil || info.Kind != Regular || info.Predicted {
		return "", err
	}
	fd, err := openResolved(info.Path, unix.O_RDONLY|unix.O_NONBLOCK)
	if errors.Is(err, fs.ErrPermission) {
		return "", nil
	} else if err != nil {
		return "", unlessAbsent(err)
	}
	defer closeFD(fd)
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(uintptr(fd), unix.F_GETLK, &lock); err != nil || lock.Type == unix.F_UNLCK {
		return "", pathError("test the lock on", path, err)
	}
	if lock.Pid <= 0 {
		return "an unknown process", nil
	}
	// Only the name: its arguments may hold a password.
	name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", lock.Pid))
	if err != nil {
		name = []byte("unknown")
	}
	return fmt.Sprintf("process %d (%s)", lock.Pid, strings.TrimSpace(string(name))), nil
}

// Expire forgets what was read, after waiting for another process that may have
// changed it.
func (w *Writer) Expire() { w.host.Expire() }
