//go:build linux && (amd64 || arm64)

package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// step is a system call that changes a file, makes a change durable, or starts
// or awaits a command.
type step struct {
	op string
	// path is what it acts on: for a rename or a link, the new name.
	path string
}

// syscallInfo is the kernel's struct ptrace_syscall_info.
type syscallInfo struct {
	op     uint8
	_      [23]byte
	number uint64
	args   [6]uint64
	_      [8]byte
}

// stepAt returns the step that a stopped thread is about to take, if any.
func stepAt(thread int) (s step, found bool) {
	var info syscallInfo
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 || info.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return s, false
	}
	file := func(arg int) string {
		path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, int32(info.args[arg])))
		return path
	}
	// entry reads a directory's descriptor, and the name in the next argument.
	entry := func(arg int) string {
		name := textAt(thread, uintptr(info.args[arg+1]))
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(file(arg), name)
	}
	switch info.number {
	case unix.SYS_OPENAT:
		if info.args[2]&(unix.O_CREAT|unix.O_TRUNC) != 0 {
			s = step{"create", entry(0)}
		}
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_FTRUNCATE, unix.SYS_SENDFILE:
		s = step{"write", file(0)}
	case unix.SYS_COPY_FILE_RANGE:
		s = step{"write", file(2)}
	case unix.SYS_FCHOWN:
		s = step{"chown", file(0)}
	case unix.SYS_FCHOWNAT:
		s = step{"chown", entry(0)}
	case unix.SYS_FCHMOD:
		s = step{"chmod", file(0)}
	case unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2:
		s = step{"chmod", entry(0)}
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		s = step{"sync", file(0)}
	case unix.SYS_SYNCFS:
		s = step{"syncfs", file(0)}
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		s = step{"rename", entry(2)}
	case unix.SYS_LINKAT:
		s = step{"link", entry(2)}
	case unix.SYS_SYMLINKAT:
		s = step{"link", entry(1)}
	case unix.SYS_MKDIRAT:
		s = step{"mkdir", entry(0)}
	case unix.SYS_UNLINKAT:
		s = step{"remove", entry(0)}
	case unix.SYS_CLONE:
		// Threads, and Go's probe for pidfd, have no exit signal.
		return step{op: "start"}, info.args[0]&0xff == uint64(unix.SIGCHLD)
	case unix.SYS_WAITID, unix.SYS_WAIT4:
		return step{op: "await"}, true
	}
	return s, filepath.IsAbs(s.path) && s.path != os.DevNull
}

func textAt(thread int, address uintptr) string {
	var text []byte
	for word := make([]byte, 8); bytes.IndexByte(text, 0) < 0; text = append(text, word...) {
		if _, err := unix.PtracePeekData(thread, address+uintptr(len(text)), word); err != nil {
			return "" // It has been killed.
		}
	}
	return unix.ByteSliceToString(text)
}
