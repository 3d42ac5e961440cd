package host

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// searchOnly opens a directory that may not be readable.
const searchOnly = unix.O_PATH

// noAccess opens anything, even a link, only to change its owner or mode.
const noAccess = unix.O_PATH | unix.O_NOFOLLOW

func openNoSymlinks(path string, flags int) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
	// Kernels before 5.6 lack openat2, and some containers forbid it.
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		return openByComponent(path, flags)
	}
	return fd, err
}

func chmod(file *os.File, perm Perm) error {
	err := unix.Fchmod(int(file.Fd()), uint32(perm))
	if errors.Is(err, unix.EBADF) { // It was opened with noAccess.
		return unix.Chmod(pathOfFD(int(file.Fd())), uint32(perm))
	}
	return err
}

func chown(file *os.File, uid, gid int) error {
	return unix.Fchownat(int(file.Fd()), "", uid, gid, unix.AT_EMPTY_PATH)
}

// pathOfFD leads to an open file, in this process and in a child until its exec.
func pathOfFD(fd int) string { return fmt.Sprintf("/proc/self/fd/%d", fd) }

// appendOnly reports whether nothing can be renamed or deleted in a directory.
func appendOnly(dir int) bool {
	var st unix.Statx_t
	return unix.Statx(dir, "", unix.AT_EMPTY_PATH, 0, &st) == nil && st.Attributes&unix.STATX_ATTR_APPEND != 0
}

func syncFileSystem(fd int) error { return unix.Syncfs(fd) }

// reserve fails if the file cannot grow to size, before any of it is overwritten.
func reserve(file *os.File, size int64) error {
	err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return err
	}
	return nil
}

// readUmask avoids the umask call, which can only read by changing it.
func readUmask() (Perm, error) {
	umask := Perm(0o022)
	status, err := os.ReadFile("/proc/self/status")
	if _, rest, found := strings.Cut(string(status), "\nUmask:"); found {
		_, err = fmt.Sscanf(rest, "%o", (*uint32)(&umask))
	}
	return umask, err
}

func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }

func anonymousFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("converge", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "memfd"), nil
}
