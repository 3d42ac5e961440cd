package lang

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Thunk is an expression with its scope. It is evaluated once at compile time,
// and again in each run-time evaluation only if it reads the host.
type Thunk struct {
	// Name describes it in a cycle: "local.port".
	Name  string
	Expr  Expr
	Scope *Scope
	// Finish, if set, checks and converts the value.
	Finish func(*Eval, cty.Value) (cty.Value, Errors)

	result Result
	errs   Errors
	done   bool
}

// Known returns a thunk that already has its value.
func Known(value cty.Value) *Thunk { return &Thunk{result: Result{Value: value}, done: true} }

// Unknown returns a thunk that stands for a value which depends on the host. It
// is only for checking a body that the run will compile again.
func Unknown() *Thunk { return &Thunk{result: Result{cty.DynamicVal, NeedsHost}, done: true} }

// Needs says what the thunk lacked when it was last evaluated at compile time.
func (t *Thunk) Needs() Needs { return t.result.Needs }

// Result is the outcome of an evaluation.
type Result struct {
	// Value has unknown parts only if Needs is set.
	Value cty.Value
	Needs Needs
}

// Pins fixes the values of thunks for the time that a custom resource runs, so
// that all its inner resources see the same self.
type Pins struct {
	Values map[*Thunk]cty.Value
	Outer  *Pins
}

func (p *Pins) find(t *Thunk) (cty.Value, bool) {
	for ; p != nil; p = p.Outer {
		if value, pinned := p.Values[t]; pinned {
			return value, true
		}
	}
	return cty.NilVal, false
}

// Force evaluates t.
func (e *Eval) Force(t *Thunk) (Result, Errors) {
	return e.outermost(t.Expr, func() (cty.Value, Errors) { return e.force(t) })
}

func (e *Eval) force(t *Thunk) (cty.Value, Errors) {
	if t.done && t.result.Needs == 0 {
		return t.result.Value, t.errs
	}
	if value, pinned := e.Pins.find(t); pinned {
		return value, nil
	}
	if value, seen := e.memo[t]; seen {
		return value, nil
	}
	if t.done && e.Host == nil && (e.Declared == nil || t.result.Needs&NeedsDeclared == 0) {
		e.needs |= t.result.Needs
		return t.result.Value, t.errs
	}
	if errs := e.enter(t, t.Name, t.Expr.Range()); errs != nil {
		return cty.DynamicVal, errs
	}
	// The value is kept, so it must not depend on where it is first read.
	speculating, inAttribute := e.speculating, e.inAttribute
	e.speculating, e.inAttribute = false, false
	result, errs := e.isolated(func() (cty.Value, Errors) {
		value, errs := e.eval(t.Expr, t.Scope)
		if errs == nil && t.Finish != nil {
			return t.Finish(e, value)
		}
		return value, errs
	})
	e.speculating, e.inAttribute = speculating, inAttribute
	e.leave()
	// A mistake in a definition is not one that its readers may hide.
	for _, err := range errs {
		if e.Host == nil {
			err.Class = Fatal
		}
	}

	if e.Host == nil {
		t.result, t.errs, t.done = result, errs, true
	} else if errs == nil {
		if e.memo == nil {
			e.memo = map[*Thunk]cty.Value{}
		}
		e.memo[t] = result.Value
	}
	return result.Value, errs
}

// pending is a definition that is being evaluated.
type pending struct {
	key  any
	name string
}

// enter notes that a definition is being evaluated, unless that is a cycle.
func (e *Eval) enter(key any, name string, at hcl.Range) Errors {
	const scanned = 16
	// Deep chains are rare, and only they are worth a set.
	if len(e.pending) >= scanned && e.pendingSet == nil {
		e.pendingSet = map[any]bool{}
		for _, p := range e.pending {
			e.pendingSet[p.key] = true
		}
	}
	if e.pendingSet == nil || e.pendingSet[key] {
		if start := slices.IndexFunc(e.pending, func(p pending) bool { return p.key == key }); start >= 0 {
			return cycle(e.pending[start:], name, at)
		}
	}
	if e.pending = append(e.pending, pending{key, name}); e.pendingSet != nil {
		e.pendingSet[key] = true
	}
	return nil
}

func (e *Eval) leave() {
	last := len(e.pending) - 1
	delete(e.pendingSet, e.pending[last].key)
	e.pending = e.pending[:last]
}

func cycle(chain []pending, name string, at hcl.Range) Errors {
	var path []string
	for _, p := range chain {
		path = append(path, p.name)
	}
	path = append(slices.Compact(path), name)
	if len(path) > 20 {
		path = slices.Replace(path, 10, len(path)-9, "...")
	}
	return Errorf(at, "Circular definition", "The value depends on itself: %s.", strings.Join(path, " -> "))
}
