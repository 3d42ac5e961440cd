//go:build !linux

package host

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// converge manages Linux. These let sites be written and tried elsewhere.

const (
	searchOnly = unix.O_RDONLY
	noAccess   = unix.O_SYMLINK
)

func openNoSymlinks(path string, flags int) (int, error) { return openByComponent(path, flags) }

func chmod(file *os.File, perm Perm) error { return unix.Fchmod(int(file.Fd()), uint32(perm)) }

func chown(file *os.File, uid, gid int) error { return unix.Fchown(int(file.Fd()), uid, gid) }

func pathOfFD(int) string { return "" }

func appendOnly(int) bool { return false }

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
