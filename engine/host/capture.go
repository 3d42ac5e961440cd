package host

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// keptOutput is how much of the end of a command's output is kept.
	keptOutput = 16 << 10
	// drainTime is how long output is awaited after a command has exited.
	drainTime = 50 * time.Millisecond
	// maxPipe is the most that an unprivileged process can make a pipe hold.
	maxPipe = 1 << 20
)

// capture collects a command's output in bounded memory. A nil one discards it.
type capture struct {
	// stdout keeps standard output whole and apart from standard error.
	stdout bool
	line   func(string)
	copy   io.Writer
	// spooled sends the output to spool, a nameless file. A pipe would break
	// when the run is killed, and take the command with it.
	spooled bool
	spool   *os.File

	stop    func()
	whole   []byte
	tail    []byte
	partial []byte
	cut     bool
	pipes   []pipe
	reading sync.WaitGroup
}

type pipe struct {
	read, write *os.File
	sink        sinkFunc
}

type sinkFunc func([]byte)

func (f sinkFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func (c *capture) attach(cmd *exec.Cmd) error {
	if c == nil {
		return nil
	}
	if c.spooled {
		var err error
		if c.spool, err = anonymousFile(); err == nil {
			// Appending leaves no gap after "echo >/dev/stderr" truncates it.
			_, err = unix.FcntlInt(c.spool.Fd(), unix.F_SETFL, unix.O_APPEND)
		}
		cmd.Stdout, cmd.Stderr = c.spool, c.spool
		return err
	}
	sinks := []sinkFunc{c.keepTail}
	if c.stdout {
		sinks = append(sinks, c.keepWhole)
	}
	for _, sink := range sinks {
		read, write, err := os.Pipe()
		if err != nil {
			return err
		}
		c.pipes = append(c.pipes, pipe{read, write, sink})
		if as := cmd.SysProcAttr.Credential; as != nil {
			_ = write.Chown(int(as.Uid), int(as.Gid)) // Lets it open /dev/stdout.
		}
		cmd.Stdout = write
	}
	cmd.Stderr = c.pipes[0].write
	return nil
}

// start reads the output. It calls stop if there is too much to keep whole.
func (c *capture) start(stop func()) {
	if c == nil {
		return
	}
	c.stop = stop
	for _, p := range c.pipes {
		_ = p.write.Close()
		c.reading.Go(p.drain)
	}
}

func (p pipe) drain() {
	_, err := io.Copy(p.sink, p.read)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	// What the command itself wrote is in the pipe by now. Take that much
	// without waiting, since a slow reader may not have got to it.
	raw, err := p.read.SyscallConn()
	if err != nil {
		return
	}
	rest, n := make([]byte, maxPipe), 0
	_ = raw.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), rest) })
	p.sink(rest[:max(n, 0)])
	if n != 0 {
		abandon(p.read)
	}
}

// abandon gives a pipe that a daemon still holds to a process that reads it
// for ever. Closing it would kill the daemon with SIGPIPE at its next write.
func abandon(read *os.File) {
	_ = unix.SetNonblock(int(read.Fd()), false)
	cmd := &exec.Cmd{
		Path: "/bin/sh", Args: Shell("cat <&3 3<&- &"), Dir: "/", Env: []string{"PATH=" + systemPath},
		ExtraFiles: []*os.File{read}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	_ = cmd.Run()
}

func (c *capture) keepWhole(data []byte) {
	c.whole = append(c.whole, data[:min(len(data), MaxRead+1-len(c.whole))]...)
	if len(c.whole) > MaxRead {
		c.stop()
	}
}

func (c *capture) keepTail(data []byte) {
	if c.copy != nil {
		_, _ = c.copy.Write(data)
	}
	c.tail = append(c.tail, data...)
	if extra := len(c.tail) - keptOutput; extra > 0 {
		c.tail, c.cut = c.tail[:copy(c.tail, c.tail[extra:])], true
	}
	if c.line == nil {
		return
	}
	for piece := range bytes.Lines(data) {
		c.partial = append(c.partial, piece...)
		if text, ended := bytes.CutSuffix(c.partial, []byte("\n")); ended || len(text) > keptOutput {
			c.line(string(text))
			c.partial = c.partial[:0]
		}
	}
}

// finish waits briefly for the last output of a command that has exited.
func (c *capture) finish(result *Result) error {
	if c == nil {
		return nil
	}
	for _, p := range c.pipes {
		_ = p.read.SetReadDeadline(time.Now().Add(drainTime))
	}
	c.reading.Wait()
	if info, err := c.spool.Stat(); err == nil {
		_, _ = io.Copy(sinkFunc(c.keepTail), io.NewSectionReader(c.spool, 0, info.Size()))
		_ = c.spool.Truncate(0) // A daemon may hold it open.
	}
	if len(c.partial) > 0 {
		c.line(string(c.partial))
	}
	result.Stdout, result.Output = c.whole, string(c.tail)
	if len(c.whole) > MaxRead {
		result.Stdout = nil
		return fmt.Errorf("printed more than %d MiB", MaxRead>>20)
	}
	return nil
}

// report returns the output to show with a failure.
func (c *capture) report(result Result) string {
	if c == nil {
		return ""
	}
	text := string(result.Stdout[max(len(result.Stdout)-keptOutput, 0):]) + result.Output
	if c.cut || len(result.Stdout) > keptOutput {
		// Drop the line that was cut: half a secret would escape redaction.
		if _, rest, _ := strings.Cut(text, "\n"); rest != "" {
			text = rest
		}
		text = "(earlier output is left out)\n" + text
	}
	return strings.TrimRight(text, "\n")
}

func (c *capture) release() {
	if c == nil {
		return
	}
	_ = c.spool.Close()
	for _, p := range c.pipes {
		_, _ = p.read.Close(), p.write.Close()
	}
}
