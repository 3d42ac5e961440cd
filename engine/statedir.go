package engine

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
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
