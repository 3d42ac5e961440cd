package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// killGrace is how long a process group has between SIGTERM and SIGKILL.
const killGrace = 2 * time.Second

// execute runs c to its end. With no capture, its output is thrown away.
func (r *Reader) execute(ctx context.Context, c Command, output *capture) (Result, error) {
	if err := context.Cause(ctx); err != nil {
		return Result{Status: -1}, err
	}
	cmd, release, err := r.launcher(ctx, c)
	defer release()
	if err == nil {
		defer output.release()
		err = output.attach(cmd)
	}
	if c.Uninterruptible {
		ctx = context.WithoutCancel(ctx)
	} else if err == nil {
		// The death signal is tied to the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		endWithParent(cmd.SysProcAttr)
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		if c.Sensitive {
			err = innermost(err)
		}
		return Result{Status: -1}, fmt.Errorf("cannot run %s: %w", c, err)
	}
	r.host.commands.Add(1)

	timeout := cmp.Or(c.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutError(timeout))
	defer cancel()
	output.start(cancel)
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(ended)
		endGroup(cmd.Process.Pid)
	})
	err = cmd.Wait()
	result := Result{Status: cmd.ProcessState.ExitCode()}
	if stop() {
		err = judge(c, cmd, err)
	} else {
		<-ended
		result.Status, err = -1, fmt.Errorf("was stopped: %w", context.Cause(ctx))
	}
	err = cmp.Or(output.finish(&result), err)
	if err == nil {
		return result, nil
	}
	failure := &CommandError{Command: c.String(), Status: result.Status, Output: output.report(result), Err: err}
	if c.Sensitive && output != nil {
		failure.Output = "(the output is withheld, because the command is sensitive)"
	}
	return result, failure
}

type timeoutError time.Duration

func (e timeoutError) Error() string { return fmt.Sprintf("timed out after %s", time.Duration(e)) }
func (e timeoutError) Unwrap() error { return context.DeadlineExceeded }

func innermost(err error) error {
	for inner := err; inner != nil; inner = errors.Unwrap(err) {
		err = inner
	}
	return err
}

func judge(c Command, cmd *exec.Cmd, waited error) error {
	if cmd.ProcessState == nil {
		return waited
	}
	switch status := cmd.ProcessState.ExitCode(); {
	case status < 0:
		return fmt.Errorf("was ended by %s", cmd.ProcessState)
	case status == 128+int(syscall.SIGPIPE) && slices.Contains(c.Args, "pipefail") && !slices.Contains(c.Returns, status):
		return fmt.Errorf("exited with status %d: part of a pipeline, as before head or grep -q, got SIGPIPE; flags = \"-e\" turns pipefail off", status)
	case status != 0 && !slices.ContainsFunc(c.Returns, func(listed int) bool { return listed != 0 }):
		return fmt.Errorf("exited with status %d", status)
	case len(c.Returns) > 0 && !slices.Contains(c.Returns, status):
		return fmt.Errorf("exited with status %d, which is not among %v", status, c.Returns)
	}
	return nil
}

// endGroup ends every process in the group that pid leads.
func endGroup(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGTERM)
	for deadline := time.Now().Add(killGrace); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if syscall.Kill(-pid, 0) != nil {
			return
		}
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL)
}
