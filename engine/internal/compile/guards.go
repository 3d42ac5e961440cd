package compile

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
)

// guard is one boolean or command of an only_if or not_if.
type guard struct {
	keyword string
	at      hcl.Range
	// value is a bool or a string, or unknown at compile time.
	value  cty.Value
	secret bool
}

// skipsOn returns the outcome that makes the guard skip its action.
func (g guard) skipsOn() bool { return g.keyword == "not_if" }

// guards evaluates r's guards in order until judge says to stop. The elements
// of a list literal are evaluated one by one, so each protects the next.
func (r *Resource) guards(e *lang.Eval, judge func(guard) (stop bool)) lang.Errors {
	for _, keyword := range [...]string{"only_if", "not_if"} {
		written := r.block.get(keyword)
		if written == nil {
			continue
		}
		for _, expr := range elements(written) {
			if lang.IsCallTo(expr, "host::output") {
				return lang.Errorf(expr.Range(), "Invalid "+keyword, `This would run the output as a command. Give the command itself, or compare its output: host::output(...) == "yes".`)
			}
			result, errs := e.Value(expr, r.scope)
			if errs == nil && result.Needs&lang.NeedsDeclared != 0 {
				errs = lang.DeclaredMisplaced(expr.Range())
			}
			if errs != nil {
				return r.hideSecrets(errs)
			}
			list, secret := lang.Unmark(result.Value)
			values := []cty.Value{list}
			if list.IsKnown() && !list.IsNull() && lang.IsList(list.Type()) {
				values = list.AsValueSlice()
			}
			for _, value := range values {
				value, marked := lang.Unmark(value)
				switch t := value.Type(); {
				case value.IsNull():
				case value.IsKnown() && t != cty.Bool && (t != cty.String || strings.TrimSpace(value.AsString()) == ""):
					return lang.Errorf(expr.Range(), "Invalid "+keyword, "A guard is true or false, a shell command that is not empty, or a list of them.")
				case judge(guard{keyword, expr.Range(), value, secret || marked}):
					return nil
				}
			}
		}
	}
	return nil
}

func (x expander) checkGuards(r *Resource) {
	errs := r.guards(x.eval, func(g guard) bool {
		r.Guarded, x.tentative = true, x.tentative || !g.value.IsKnown()
		return g.value.IsKnown() && g.value.Type() == cty.Bool && g.value.True() == g.skipsOn()
	})
	x.report(errs)
}

// Skip judges r's guards, and returns the one that skips its action, if any.
// test runs those that are commands.
func (s *Site) Skip(ctx context.Context, r *Resource, at Moment, test func(host.Command) (bool, error)) (reason string, err error) {
	e := s.evalAt(ctx, at)
	errs := r.guards(e, func(g guard) bool {
		holds, shown := false, ""
		if g.value.Type() == cty.Bool {
			holds, shown = g.value.True(), s.files.snippet(g.at)
		} else {
			var command host.Command
			if command, err = s.guardCommand(r, e, g); err == nil {
				holds, err = test(command)
			}
			if shown = fmt.Sprintf("%q", lang.Text(g.value)); err != nil {
				err = fmt.Errorf("%s: %w", g.keyword, err)
				return true
			}
		}
		if holds == g.skipsOn() {
			if reason = g.keyword; !g.secret && !r.sensitive {
				reason += " " + shown
			}
		}
		return reason != ""
	})
	return reason, errors.Join(s.failure(errs), err)
}

func (s *Site) guardCommand(r *Resource, e *lang.Eval, g guard) (command host.Command, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the resource type panicked: %.200v", cause)
		}
	}()
	line, loaded := lang.Text(g.value), r.loaded
	command = host.Command{Args: host.Shell(line)}
	if _, inherits := loaded.Value.(resource.GuardContext); inherits {
		// Only these: a guard must be able to protect the other properties.
		if loaded.waiting != nil {
			var errs lang.Errors
			if loaded, errs = s.evaluate(r, e, func(p *resource.Property) bool { return p.Guard }); errs != nil {
				return command, s.failure(errs)
			}
		}
		command = loaded.Value.(resource.GuardContext).Guard(line)
	}
	command.Sensitive = g.secret || r.sensitive
	return command, nil
}
