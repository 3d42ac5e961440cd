package compile

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

// stubFacts is the facts of a test, which are the same on every machine.
type stubFacts map[string]any

func newStubFacts(nodeName string, given map[string]any) stubFacts {
	hostname, _, _ := strings.Cut(nodeName, ".")
	facts := stubFacts{
		"os": "linux", "platform": "debian", "platform_family": "debian", "platform_version": "12",
		"init_package": "systemd", "hostname": hostname, "fqdn": nodeName,
	}
	maps.Copy(facts, given)
	return facts
}

func (f stubFacts) Names() []string { return slices.Sorted(maps.Keys(f)) }

func (f stubFacts) Get(_ context.Context, name string) (json.RawMessage, error) {
	return json.Marshal(f[name])
}

// stubHost is the machine of a test: only the files and commands that it gives.
type stubHost struct {
	files    map[string]string
	commands map[string]stubCommand
}

// stubCommand is what a command gives: its output, or true or false for whether
// it succeeds, or an exit status.
type stubCommand struct {
	output string
	status int
}

func (*stubCommand) TypeName() string { return "string, bool or number" }

func (c *stubCommand) Decode(value any) error {
	switch value := value.(type) {
	case string:
		c.output = value
	case bool:
		if !value {
			c.status = 1
		}
	default:
		return resource.Decode(value, &c.status)
	}
	return nil
}

// paths returns the files, and the directories above them.
func (h *stubHost) paths() []string {
	all := map[string]bool{}
	for name := range h.files {
		for name = path.Clean(name); !all[name]; name = path.Dir(name) {
			all[name] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

func (h *stubHost) Exists(name string) (bool, error) {
	return slices.Contains(h.paths(), path.Clean(name)), nil
}

func (h *stubHost) ReadFile(name string) ([]byte, error) {
	if content, given := h.files[name]; given {
		return []byte(content), nil
	}
	return nil, fmt.Errorf("%s is not among the test's files: %w", name, fs.ErrNotExist)
}

func (*stubHost) HeldSecret(string) bool { return false }

func (h *stubHost) Glob(pattern string) ([]string, error) {
	_, err := path.Match(pattern, "")
	return slices.DeleteFunc(h.paths(), func(name string) bool {
		matches, _ := path.Match(pattern, name)
		return !matches || path.Base(name)[0] == '.' && path.Base(pattern)[0] != '.'
	}), err
}

func (h *stubHost) find(c host.Command) (stubCommand, error) {
	line := strings.Join(c.Args, " ")
	if len(c.Args) == 3 && c.Args[1] == "-c" {
		line = c.Args[2]
	}
	stub, given := h.commands[line]
	if !given {
		return stub, fmt.Errorf("a test runs no command; give it commands = { %q = \"its output\" }", line)
	}
	return stub, nil
}

func (h *stubHost) Query(_ context.Context, c host.Command) (host.Result, error) {
	stub, err := h.find(c)
	if accepted := slices.Contains(c.Returns, stub.status) || len(c.Returns) == 0 && stub.status == 0; err == nil && !accepted {
		err = fmt.Errorf("%s exited with status %d", c, stub.status)
	}
	return host.Result{Status: stub.status, Stdout: []byte(stub.output)}, err
}

func (h *stubHost) test(guard host.Command) (bool, error) {
	stub, err := h.find(guard)
	return stub.status == 0, err
}
