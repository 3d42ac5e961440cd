package ssh

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/converge/converge/engine/fleet"
	"github.com/converge/converge/engine/host"
)

// Transport is a [fleet.Transport] with one connection for each node. It sends
// the running program to a node that lacks it, and starts that with the arguments
// "serve-node --state-dir DIR", on which it must call [fleet.Serve].
type Transport struct {
	Client
	// Sudo runs the program with sudo, which must not ask for a password.
	Sudo bool
	// ProgramDir has builds called converge-linux-ARCH. The default is the folder
	// of the running program.
	ProgramDir string
}

// The scripts are one line each, for any login shell to pass to sh. A marker
// starts what they say, since a login may print other things first.
const (
	marker = "converge-says "

	// findState is engine.DefaultStateDir, by the node's own environment.
	findState = `d=$CONVERGE_STATE_DIR; if [ -n "$d" ]; then :; elif [ "$(id -u)" = 0 ]; then d=/var/lib/converge; ` +
		`else d=${XDG_STATE_HOME:-$HOME/.local/state}/converge; fi; `

	// startScript takes the program's name, and a temporary folder that has it.
	startScript = findState + `b=${2:-$d/bin}/$1; if [ -x "$b" ]; then echo; echo ` + marker + `ready; ` +
		`if [ -z "$2" ]; then exec "$b" serve-node --state-dir "$d"; fi; ` +
		`trap 'rm -rf "$2"' EXIT; "$b" serve-node --state-dir "$d"; ` +
		`else [ -z "$2" ] || rm -rf "$2"; echo; echo ` + marker + `lacking "$(uname -sm)"; fi`

	// installScript keeps the three newest programs.
	installScript = findState + `set -e; umask 077; mkdir -p "$d/bin"; cd "$d/bin"; t=$(mktemp .new.XXXXXX); trap 'rm -f "$t"' EXIT; ` +
		`gzip -dc >"$t"; chmod 700 "$t"; sync "$t" 2>/dev/null || :; mv -f "$t" "$1"; ` +
		`ls -t converge-* | tail -n +4 | while read -r old; do rm -f "$old"; done; echo; echo ` + marker + `installed`

	lendScript = `set -e; t=$(mktemp -d); trap 'rm -rf "$t"' EXIT; gzip -dc >"$t/$1"; chmod 700 "$t/$1"; trap - EXIT; echo; echo ` + marker + `lent "$t"`
)

// maxPreamble bounds what a login may print before a script's marker.
const maxPreamble = 1 << 20

// Open implements [fleet.Transport].
func (t *Transport) Open(ctx context.Context, node string, temporary bool) (fleet.Stream, error) {
	client, err := t.Dial(ctx, node)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = client.Close() })
	started, err := t.start(client, temporary)
	if !keep() || err != nil {
		_ = client.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return started, nil
}

// start runs the program, sending it first if the node lacks it.
func (t *Transport) start(client *ssh.Client, temporary bool) (*script, error) {
	// The first guess costs nothing more if the node is like the controller.
	p, _ := t.program(nativeArch())
	lentFrom, sent := "", false
	for {
		started, said, err := t.run(client, startScript, nil, cmp.Or(p.name, "none"), lentFrom)
		uname, lacking := strings.CutPrefix(said, "lacking ")
		if err != nil || !lacking {
			return started, err
		} else if sent {
			return nil, errors.New("the program was sent, but cannot be run there; is its file system mounted noexec?")
		}
		arch, err := archOf(uname)
		if err != nil {
			return nil, err
		}
		right, err := t.program(arch)
		if err != nil {
			return nil, err
		}
		if right != p {
			p = right
		} else if lentFrom, err = t.send(client, p, temporary); err != nil {
			return nil, fmt.Errorf("send the program: %w", err)
		} else {
			sent = true
		}
	}
}

// send installs a program, or lends it from a temporary folder that it returns.
func (t *Transport) send(client *ssh.Client, p program, temporary bool) (lentFrom string, _ error) {
	packed, err := t.compressed(p)
	if err != nil {
		return "", err
	}
	if !temporary {
		_, _, err := t.run(client, installScript, packed, p.name)
		return "", err
	}
	_, said, err := t.run(client, lendScript, packed, p.name)
	return strings.TrimPrefix(said, "lent "), err
}

// script is one of the scripts, running on a node. It is the node's stream.
type script struct {
	*bufio.Reader
	stdin   io.WriteCloser
	session *ssh.Session
	client  *ssh.Client
	stderr  tail
}

// run starts a script, and returns what it says. input, if not nil, is all of
// its standard input.
func (t *Transport) run(client *ssh.Client, text string, input []byte, args ...string) (_ *script, said string, err error) {
	s := &script{client: client}
	if s.session, err = client.NewSession(); err != nil {
		return nil, "", fmt.Errorf("open a session: %w", err)
	}
	s.session.Stderr = &s.stderr
	stdout, _ := s.session.StdoutPipe() // These fail only once the session has started.
	s.stdin, _ = s.session.StdinPipe()
	s.Reader = bufio.NewReader(stdout)
	if err := s.session.Start(t.commandLine(text, args)); err != nil {
		return nil, "", fmt.Errorf("start a shell: %w", err)
	}
	if input != nil {
		go func() {
			_, _ = io.Copy(s.stdin, bytes.NewReader(input)) // The script says what went wrong.
			_ = s.stdin.Close()
		}()
	}
	for read := 0; read < maxPreamble; {
		line, err := s.ReadSlice('\n')
		if said, found := strings.CutPrefix(string(line), marker); found && err == nil {
			return s, strings.TrimSpace(said), nil
		} else if read += len(line); err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, "", errors.New(s.Trouble())
		}
	}
	return nil, "", fmt.Errorf("its login printed more than %d MiB without running the command", maxPreamble>>20)
}

func (t *Transport) commandLine(text string, args []string) string {
	shell := func(text string, args ...string) string {
		words := []string{"sh", "-c", host.Quote(text), "sh"}
		for _, arg := range args {
			words = append(words, host.Quote(arg))
		}
		return strings.Join(words, " ")
	}
	if !t.Sudo {
		return shell(text, args...)
	}
	// sudo would drop the variable.
	return shell(`exec sudo -n env "CONVERGE_STATE_DIR=$CONVERGE_STATE_DIR" sh -c "$@"`, append([]string{text, "sh"}, args...)...)
}

func (s *script) Write(data []byte) (int, error) { return s.stdin.Write(data) }
func (s *script) CloseWrite() error              { return s.stdin.Close() }
func (s *script) Close() error                   { return s.client.Close() }

func (s *script) Trouble() string {
	// Output that has ended on a live connection is followed at once by a status.
	defer time.AfterFunc(5*time.Second, func() { _ = s.client.Close() }).Stop()
	exit, exited := errors.AsType[*ssh.ExitError](s.session.Wait())
	trouble := "the connection was lost"
	if exited && exit.Signal() != "" {
		trouble = "it was killed by SIG" + exit.Signal()
	} else if exited {
		trouble = fmt.Sprint("it exited with status ", exit.ExitStatus())
	}
	if said := s.stderr.String(); said != "" {
		return trouble + ": " + said
	}
	return trouble
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const kept = 2 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data[max(len(data)-kept, 0):]...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.text))
}
