//go:build linux && (amd64 || arm64)

package faults

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/converge/converge/engine/resource/resourcetest"
)

// binDir holds the real command, once a test has asked for it.
var binDir string

var build = sync.OnceValue(func() (err error) {
	if binDir, err = os.MkdirTemp("", "converge-faults-"); err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binDir, "../..")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build converge: %w\n%s", err, output)
	}
	return nil
})

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(binDir)
}

// outcome is how a run of the real command ended.
type outcome struct {
	killed, failed bool
	output         string
}

// traceApply runs converge apply under ptrace, and returns once it and all its
// commands have ended. It is sent SIGKILL instead of the first step that allow
// refuses, or after timeout unless that is zero.
func traceApply(t *testing.T, s *resourcetest.Site, timeout time.Duration, allow func(step) bool) outcome {
	t.Helper()
	must(t, build())
	read, write, err := os.Pipe()
	must(t, err)
	defer read.Close()

	// Only the thread that started a process can trace it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Commands inherit descriptor 3, so the pipe ends with the last of them.
	process, err := os.StartProcess(filepath.Join(binDir, "converge"), []string{"converge", "apply", s.Dir, "--state-dir", s.Options.StateDir},
		&os.ProcAttr{Files: []*os.File{nil, write, write, write}, Sys: &syscall.SysProcAttr{Ptrace: true, Setpgid: true}})
	if write.Close(); (errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS)) && os.Getenv("CI") == "" {
		t.Skipf("ptrace is not allowed here: %v", err)
	}
	must(t, err)
	defer func() { _ = process.Release() }()
	output := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(read)
		output <- text
	}()

	kill := func() { _ = process.Kill() }
	defer kill()
	_, err = unix.Wait4(process.Pid, nil, 0, nil)
	must(t, err)
	must(t, unix.PtraceSetOptions(process.Pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL))
	must(t, unix.PtraceSyscall(process.Pid, 0))
	if timeout > 0 {
		defer time.AfterFunc(timeout, kill).Stop()
	}
	status, err := follow(process.Pid, func(s step) {
		if !allow(s) {
			kill()
		}
	})
	must(t, err)
	return outcome{status.Signal() == unix.SIGKILL, status.ExitStatus() != 0, string(<-output)}
}

// follow calls before ahead of each step of any thread, until the process ends.
func follow(pid int, before func(step)) (unix.WaitStatus, error) {
	const atSyscall = unix.SIGTRAP | 0x80
	for {
		var status unix.WaitStatus
		// Waiting for its group leaves the children of other tests alone.
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil || thread == pid && !status.Stopped():
			return status, err
		case !status.Stopped():
			continue
		}
		signal := status.StopSignal()
		if signal == atSyscall {
			if s, found := stepAt(thread); found {
				before(s)
			}
		}
		if signal == atSyscall || signal == unix.SIGTRAP || signal == unix.SIGSTOP {
			signal = 0 // These come from the tracing.
		}
		_ = unix.PtraceSyscall(thread, int(signal)) // It fails for a thread that was killed.
	}
}
