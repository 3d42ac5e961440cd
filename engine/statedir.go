package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/converge/converge/engine/internal/state"
	"github.com/converge/converge/events"
)

// DefaultStateDir returns $CONVERGE_STATE_DIR if it is set, else
// /var/lib/converge for root, else converge in the XDG state directory.
func DefaultStateDir() (string, error) {
	if dir := os.Getenv("CONVERGE_STATE_DIR"); dir != "" {
		return dir, nil
	}
	if os.Geteuid() == 0 {
		return "/var/lib/converge", nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "converge"), nil
	}
	home := os.Getenv("HOME")
	if home == "" {
		account, err := user.Current()
		if err != nil {
			return "", errors.New("there is no home directory to keep state in; use --state-dir or CONVERGE_STATE_DIR")
		}
		home = account.HomeDir
	}
	return filepath.Join(home, ".local/state/converge"), nil
}

func resolveStateDir(dir string) (_ string, err error) {
	if dir == "" {
		if dir, err = DefaultStateDir(); err != nil {
			return "", err
		}
	}
	return filepath.Abs(dir)
}

// lock takes the lock of the state directory, and returns its absolute path.
func (o Options) lock(ctx context.Context, purpose string, handler events.Handler) (dir string, release func(), err error) {
	if dir, err = resolveStateDir(o.StateDir); err != nil {
		return "", nil, err
	}
	release, err = state.Lock(ctx, state.LockRequest{
		Dir: dir, ReadOnly: o.WhyRun, Timeout: o.LockTimeout, Purpose: purpose,
		Waiting: func(holder string) {
			handler.Handle(events.Event{
				Kind: events.LockWaiting, Message: fmt.Sprintf("waiting up to %s for the lock of %s, held by %s", o.LockTimeout, dir, holder),
			})
		},
	})
	return dir, release, err
}
