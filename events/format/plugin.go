package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/converge/converge/events"
)

const pluginPrefix = "converge-formatter-"

func findPlugin(name string) (string, error) {
	if name == "" || strings.ContainsAny(name, `/\`) {
		return "", errors.New("give a name, not a path")
	}
	path, err := exec.LookPath(pluginPrefix + name)
	if errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("there is no program %s on PATH", pluginPrefix+name)
	}
	return path, err
}

// plugin is a program that is fed the json stream.
type plugin struct {
	stream *buffered
	// The program reads from unread what is written to feed. Keeping that end
	// open shows afterwards whether it left anything.
	unread, feed *os.File
	// relay takes the program's output, so that a paused pager does not make the
	// program look stuck.
	relay  *spool
	kill   context.CancelFunc
	exited chan struct{}
	// status is set before exited is closed.
	status error
	close  func() error
}

// StartPlugin starts the program at path, which reads the json stream on its
// standard input and writes to w. Whatever the program does, Handle does not
// wait for it. Close waits as long as [Options.Patience] allows, kills the
// program if it must, and reports one that failed or left events unread.
func StartPlugin(path string, w io.Writer, opts Options) (Formatter, error) {
	unread, feed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	p := &plugin{
		stream: &buffered{output: newSpool(feed, smallPiece), renderer: jsonLines{}, opts: opts},
		unread: unread, feed: feed, relay: newSpool(w, largePiece), kill: kill, exited: make(chan struct{}),
	}
	p.relay.alive, p.close = p.stream.output.alive, sync.OnceValue(p.finish)

	cmd := exec.CommandContext(ctx, path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = unread, p.relay, opts.Stderr
	if terminal, ok := w.(*os.File); ok && opts.Terminal {
		cmd.Stdout = terminal
	}
	// In a session of its own the program does not hear Ctrl-C, and so lives to
	// see how the run ends.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A child that the program leaves behind may keep its output open.
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		kill()
		return nil, errors.Join(err, unread.Close(), feed.Close())
	}
	go func() {
		if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			p.status = err
		}
		feed.Close() // This fails the spool, which drops its backlog.
		close(p.exited)
	}()
	return p, nil
}

func (p *plugin) Handle(e events.Event) { p.stream.Handle(e) }

func (p *plugin) Close() error { return p.close() }

func (p *plugin) finish() error {
	defer p.unread.Close()
	input, opts := p.stream.output, p.stream.opts
	cut := p.stream.end()
	go func() {
		<-input.written()
		p.feed.Close()
	}()
	late := await(p.exited, input.alive, opts.patience())
	p.kill()
	<-p.exited

	output := p.relay.finish(opts)
	leftover, _ := p.unread.Read(make([]byte, 1)) // The other end is closed.
	switch {
	case errors.Is(cut, errBehind):
		return errors.New("it fell 64 MiB behind, and got no more events")
	case late != nil:
		return fmt.Errorf("%w, and was killed", late)
	case output == nil && p.status == nil && (leftover > 0 || input.finish(opts) != nil):
		return errors.New("it exited before it had read every event")
	}
	return cmp.Or(output, p.status)
}
