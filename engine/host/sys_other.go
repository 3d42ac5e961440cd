//go:build !linux

package host

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// converge manages Linux. These let sites be written and tried elsewhere.

const searchOnly = unix.O_RDONLY

func openNoSymlinks(path string, flags int) (int, error) { return openByComponent(path, flags) }

func chmodAt(p place, perm Perm) error {
	return unix.Fchmodat(p.dir, p.name, uint32(perm), unix.AT_SYMLINK_NOFOLLOW)
}

func syncFileSystem(int) error { return unix.Sync() }

func reserve(*os.File, int64) error { return nil }

func readUmask() (Perm, error) { return 0o022, nil }

func endWithParent(*syscall.SysProcAttr) {}

func anonymousFile() (*os.File, error) {
	file, err := os.CreateTemp("", "converge-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
