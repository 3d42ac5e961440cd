package lang

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

// Host is what the host:: functions read: a *host.Reader, or a test's stand-in.
type Host interface {
	Exists(path string) (bool, error)
	ReadFile(path string) ([]byte, error)
	Glob(pattern string) ([]string, error)
	// HeldSecret reports whether converge has ever put a secret in the file.
	HeldSecret(path string) bool
	Query(context.Context, host.Command) (host.Result, error)
}

func hostFunctions() map[string]Function {
	return map[string]Function{
		"host::exists": readsPath(func(h Host, path string) (cty.Value, error) {
			exists, err := h.Exists(path)
			return cty.BoolVal(exists), err
		}),
		"host::read": readsPath(func(h Host, path string) (cty.Value, error) {
			data, err := h.ReadFile(path)
			return markIf(String(string(data)), err == nil && h.HeldSecret(path)), err
		}),
		"host::glob": readsPath(func(h Host, pattern string) (cty.Value, error) {
			paths, err := h.Glob(pattern)
			return Strings(paths), err
		}),
		"host::output": {Min: 1, Max: 2, Call: hostOutput},
	}
}

func readsPath(read func(Host, string) (cty.Value, error)) Function {
	return Function{Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
		path := c.Text(0)
		if path == "" && !c.Failed() {
			return cty.NilVal, function.NewArgErrorf(0, "the path is empty")
		}
		return c.onHost(func(h Host) (cty.Value, error) { return read(h, path) })
	}}
}

// onHost reads the machine or, at compile time, gives an unknown value.
func (c *Call) onHost(read func(Host) (cty.Value, error)) (cty.Value, error) {
	switch e := c.Eval; {
	case c.Failed():
		return cty.NilVal, c.err
	case e.inAttribute:
		return cty.NilVal, Errorf(c.at, "host:: in an attribute",
			"Attributes are settled before any resource runs, so the machine could change after this is read. Use facts, or move the call to a property or a local of a recipe.")
	case e.Host == nil:
		e.needs |= NeedsHost
		return cty.DynamicVal, nil
	}
	value, err := read(c.Eval.Host)
	if err == nil {
		// A secret that comes back from the machine is still one.
		text, _ := Unmark(value)
		return markIf(value, text.Type() == cty.String && c.Eval.Library.Redact(Text(text)) != Text(text)), nil
	}
	errs := Located(err, c.at, "Cannot read the host")
	// A sensitive command keeps its own secrets, so the rest can be read.
	errs[0].ByName = errors.As(err, new(*commandFailure))
	// try may supply a default for a file that is not there, and for nothing else.
	if errs[0].Cause = err; errors.Is(err, fs.ErrNotExist) && !errs[0].ByName {
		errs[0].Class = BadValue
	}
	return cty.NilVal, errs
}

type commandFailure struct{ error }

func (f *commandFailure) Unwrap() error { return f.error }

type outputOptions struct {
	User        resource.Account  `attr:"user" doc:"User to run as."`
	Group       resource.Account  `attr:"group" doc:"Group to run as."`
	Cwd         string            `attr:"cwd" doc:"Working directory."`
	Environment map[string]string `attr:"environment" doc:"Variables to add."`
	Input       string            `attr:"input" doc:"Standard input."`
	Timeout     time.Duration     `attr:"timeout" doc:"When to give up."`
	Returns     []int             `attr:"returns" doc:"Exit statuses that mean success."`
}

func hostOutput(c *Call) (cty.Value, error) {
	c.inspect(c.Args...)
	var args resource.Command
	var options outputOptions
	if err := resource.Decode(Plain(c.Args[0], c.Eval.Library.Remember), &args); err != nil {
		return cty.NilVal, Located(err, c.at, "Invalid command")
	}
	if len(c.Args) > 1 && !c.Args[1].IsNull() {
		if err := resource.Decode(Plain(c.Args[1], c.Eval.Library.Remember), &options); err != nil {
			return cty.NilVal, Located(err, c.at, "Invalid options to host::output")
		}
	}
	return c.onHost(func(h Host) (cty.Value, error) {
		result, err := h.Query(c.Eval.Context, host.Command{
			Args: args, User: string(options.User), Group: string(options.Group), Dir: options.Cwd, Env: options.Environment,
			Input: options.Input, Timeout: options.Timeout, Returns: options.Returns, Sensitive: c.secret,
		})
		if err != nil {
			return cty.NilVal, &commandFailure{err}
		}
		return String(strings.TrimSuffix(string(result.Stdout), "\n")), nil
	})
}
