// Package state keeps what one run leaves for the next in the state directory:
// the lock, the journal of pending notifications and the paths that held secrets.
package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const lockRetry = 50 * time.Millisecond

// LockRequest says how to take the lock of a state directory.
type LockRequest struct {
	Dir string
	// ReadOnly creates and writes nothing, so it locks only a lock that exists.
	ReadOnly bool
	Timeout  time.Duration
	// Purpose is what others are told that the holder is doing.
	Purpose string
	// Waiting is called, with the holder, if the lock is not free.
	Waiting func(holder string)
}

// Lock takes the lock, and returns the function that releases it.
func Lock(ctx context.Context, r LockRequest) (release func(), err error) {
	flags := os.O_RDONLY | syscall.O_NOFOLLOW
	if !r.ReadOnly {
		flags = os.O_RDWR | os.O_CREATE | syscall.O_NOFOLLOW
		if err := os.MkdirAll(r.Dir, 0o700); err != nil {
			return nil, fmt.Errorf("make the state directory: %w", err)
		}
	}
	lock := flock.New(filepath.Join(r.Dir, "lock"), flock.SetFlag(flags), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if r.ReadOnly && errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil
	}
	if err == nil && !locked && r.Timeout > 0 {
		r.Waiting(holder(lock.Path()))
		limited, cancel := context.WithTimeout(ctx, r.Timeout)
		defer cancel()
		if locked, err = lock.TryLockContext(limited, lockRetry); limited.Err() != nil && !locked {
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("lock the state directory: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("the lock %s is still held after %s, by %s", lock.Path(), r.Timeout, holder(lock.Path()))
	}
	if r.ReadOnly {
		return func() { _ = lock.Close() }, nil
	}
	// The note is a courtesy: a full disk must not stop a run that changes nothing.
	note := fmt.Appendf(nil, "pid %d (%s, since %s)", os.Getpid(), r.Purpose, time.Now().Format(time.DateTime))
	_ = overwrite(lock.Path(), note)
	return func() { _ = lock.Close() }, nil
}

// overwrite replaces the note without truncating first, which on ext4 would
// make closing the file wait for the disk.
func overwrite(path string, note []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(append(note, '\n'))
	return errors.Join(err, file.Close())
}

// holder describes who has the lock. The note is the last real run's, so one
// whose process is gone says nothing about the holder.
func holder(path string) string {
	data, _ := os.ReadFile(path)
	note, _, _ := strings.Cut(string(data), "\n")
	var pid int
	if _, err := fmt.Sscanf(note, "pid %d", &pid); err != nil || pid <= 0 || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return "a why-run, or another run that left no note"
	}
	return note
}
