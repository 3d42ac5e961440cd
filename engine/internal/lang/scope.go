package lang

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Needs says why a value is not known yet.
type Needs uint8

const (
	// NeedsHost waits until the resource runs.
	NeedsHost Needs = 1 << iota
	// NeedsDeclared waits until every recipe is compiled.
	NeedsDeclared
)

// Cookbook is the files that expressions in one cookbook can read.
type Cookbook interface {
	ReadFile(name string) ([]byte, error)
	FileExists(name string) (bool, error)
	FileSet(dir, pattern string) ([]string, error)
	Template(name string) (Expr, error)
}

// Lazy is a map whose entries are computed when they are read.
type Lazy interface {
	// Child returns an entry, and whether there is one.
	Child(e *Eval, key string) (Ref, bool, Errors)
	// Value computes the whole map.
	Value(e *Eval) (cty.Value, Errors)
	// Missing returns the error for reading a key that is not there.
	Missing(key string, at hcl.Range) Errors
}

// Ref is a value or, if Lazy is set, the means to compute one.
type Ref struct {
	Value cty.Value
	Lazy  Lazy
}

// Scope is the names that an expression sees. It does not change once made.
type Scope struct {
	parent *Scope
	name   string
	ref    Ref
	needs  Needs
	// variables, in a template, is an object whose keys are all names.
	variables *cty.Value
	cookbook  Cookbook
}

// InCookbook returns s for the expressions of a cookbook. s may be nil.
func (s *Scope) InCookbook(cookbook Cookbook) *Scope { return &Scope{parent: s, cookbook: cookbook} }

// With returns s with one more name.
func (s *Scope) With(name string, ref Ref) *Scope {
	return &Scope{parent: s, name: name, ref: ref, cookbook: s.cookbook}
}

// WithUnknown returns s with a name whose value depends on the host.
func (s *Scope) WithUnknown(name string) *Scope {
	return &Scope{parent: s, name: name, ref: Ref{Value: cty.DynamicVal}, needs: NeedsHost, cookbook: s.cookbook}
}

// forTemplate returns what a template sees: the outermost names, and variables.
func (s *Scope) forTemplate(root *Scope, variables cty.Value) *Scope {
	return &Scope{parent: root, variables: &variables, cookbook: s.cookbook}
}

func (s *Scope) lookup(name string) (Ref, Needs, bool) {
	for ; s != nil; s = s.parent {
		if s.name == name {
			return s.ref, s.needs, true
		}
		if s.variables != nil {
			if value, found := entry(*s.variables, name); found {
				return Ref{Value: value}, 0, true
			}
		}
	}
	return Ref{}, 0, false
}

// Lazy returns the lazy map of that name, or nil.
func (s *Scope) Lazy(name string) Lazy {
	ref, _, _ := s.lookup(name)
	return ref.Lazy
}

func (s *Scope) unknownName(name string, at hcl.Range) Errors {
	var names []string
	inTemplate := false
	for ; s != nil; s = s.parent {
		if s.variables != nil {
			variables, _ := Unmark(*s.variables)
			names, inTemplate = append(names, Keys(variables)...), true
		} else if s.name != "" {
			names = append(names, s.name)
		}
	}
	return unknownName(name, names, inTemplate, at)
}

func unknownName(name string, known []string, inTemplate bool, at hcl.Range) Errors {
	hint := DidYouMean(name, known)
	switch {
	case inTemplate:
		hint += " Pass it in variables or, if this is text for another program, write $${" + name + "}."
	case insteadOf(name) != "":
		hint = insteadOf(name)
	case name == "each":
		hint = " It exists only in a resource with for_each; in a section, use the section's label."
	case name == "self":
		hint = " It exists only in a custom resource."
	case name == "local":
		hint = " There is no locals block here."
	case hint == "" || name == strings.ToUpper(name): // HOME is close to node.
		hint = " Put text in quotes. For a shell variable in a string, write $${" + name + "}."
	}
	errs := Errorf(at, "Unknown variable", "There is no variable named %q.%s", name, hint)
	errs[0].ByName = true
	return errs
}

// entry returns the value under key in a known map, which may be marked.
func entry(object cty.Value, key string) (cty.Value, bool) {
	switch t := object.Type(); {
	case object.IsNull():
	case t.IsObjectType() && t.HasAttribute(key):
		return object.GetAttr(key), true
	case t.IsMapType():
		index := cty.StringVal(key)
		if has, _ := object.HasIndex(index).Unmark(); has.True() {
			return object.Index(index), true
		}
	}
	return cty.NilVal, false
}

// Record is a [Lazy] of thunks, such as local or self.
type Record struct {
	// Name and Noun describe it in errors: "local" has "local value"s.
	Name, Noun string
	Fields     map[string]*Thunk
	// Outer, if set, has the fields that this one does not shadow.
	Outer *Record
}

func (r *Record) all() map[string]*Thunk {
	if r.Outer == nil {
		return r.Fields
	}
	fields := maps.Clone(r.Outer.all())
	maps.Copy(fields, r.Fields)
	return fields
}

// Child implements [Lazy].
func (r *Record) Child(e *Eval, key string) (Ref, bool, Errors) {
	for ; r != nil; r = r.Outer {
		if thunk := r.Fields[key]; thunk != nil {
			value, errs := e.force(thunk)
			return Ref{Value: value}, true, errs
		}
	}
	return Ref{}, false, nil
}

// Value implements [Lazy].
func (r *Record) Value(e *Eval) (cty.Value, Errors) {
	fields := r.all()
	values := make(map[string]cty.Value, len(fields))
	var errs Errors
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value, failed := e.force(fields[name])
		values[name], errs = value, errs.join(failed)
	}
	if errs != nil {
		return cty.DynamicVal, errs
	}
	e.steps += len(values) * stepsPerValue
	return cty.ObjectVal(values), nil
}

// Missing implements [Lazy].
func (r *Record) Missing(key string, at hcl.Range) Errors {
	return Errorf(at, "Unknown "+r.Noun, "There is no %s.%s.%s", r.Name, key, Choices(key, slices.Sorted(maps.Keys(r.all()))))
}
