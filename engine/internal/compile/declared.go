package compile

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
)

// declared is the function of that name, once every recipe is compiled.
func (s *Site) declared(e *lang.Eval, typeName string, at hcl.Range) (cty.Value, lang.Errors) {
	if s.collected[typeName] == nil {
		if s.kind(typeName) == nil {
			return cty.DynamicVal, lang.Errorf(at, "Unknown resource type", "There is no type %q.%s", typeName, lang.DidYouMean(typeName, s.kindNames()))
		}
		// As a thunk, the list is kept unless it reads the host, and a cycle is found.
		s.collected[typeName] = &lang.Thunk{
			Name: `declared("` + typeName + `")`, Expr: &hclsyntax.LiteralValueExpr{Val: cty.True, SrcRange: at},
			Finish: func(e *lang.Eval, _ cty.Value) (cty.Value, lang.Errors) { return s.collect(e, typeName, at) },
		}
	}
	result, errs := e.Force(s.collected[typeName])
	return result.Value, errs
}

func (s *Site) collect(e *lang.Eval, typeName string, at hcl.Range) (_ cty.Value, errs lang.Errors) {
	var list []cty.Value
	for r := range s.Root.All() {
		if r.ID.Type != typeName {
			continue
		}
		if obstacle := r.whyUncertain(); obstacle != "" {
			errs = append(errs, lang.Errorf(r.block.at, "Cannot be collected",
				"declared(%q) at %s:%d lists this resource before anything runs, but %s. Use when, with a condition that does not read the host.",
				typeName, at.Filename, at.Start.Line, obstacle)...)
			continue
		}
		fields, failed := r.properties(e)
		fields["name"], fields["action"] = lang.String(r.ID.Name), lang.Strings(r.Actions)
		list, errs = append(list, cty.ObjectVal(fields)), append(errs, failed...)
	}
	return cty.TupleVal(list), errs
}

// whyUncertain says why only the run can tell whether r takes effect.
func (r *Resource) whyUncertain() string {
	for outer := r; outer != nil; outer = outer.Collection.Parent {
		switch {
		case outer.Guarded && outer == r:
			return "it has a guard"
		case outer.Guarded:
			return "it is inside " + outer.whereabouts() + ", which has a guard"
		case outer.Collection.late:
			return "it is inside " + outer.Collection.Parent.whereabouts() + ", whose body depends on host::"
		}
	}
	return ""
}

// properties returns every property of r, with null for those that are unset.
func (r *Resource) properties(e *lang.Eval) (fields map[string]cty.Value, errs lang.Errors) {
	fields = map[string]cty.Value{}
	if t := r.block.kind.custom; t != nil {
		for _, property := range t.properties {
			result, failed := e.Force(r.self.Fields[property.Name])
			fields[property.Name], errs = result.Value, append(errs, failed...)
		}
	} else {
		for _, property := range r.block.kind.builtin.Properties {
			value, failed := r.builtinProperty(e, property)
			fields[property.Name], errs = value, append(errs, failed...)
		}
	}
	for name, value := range fields {
		if (r.sensitive || r.block.kind.secret[name]) && !value.IsNull() {
			fields[name] = lang.Sensitive(value)
		}
	}
	return fields, errs
}

func (r *Resource) builtinProperty(e *lang.Eval, property *resource.Property) (cty.Value, lang.Errors) {
	if expr := r.block.get(property.Name); expr != nil {
		if result, errs := e.Value(expr, r.scope); !result.Value.IsNull() {
			return result.Value, errs
		}
	}
	switch {
	case property.IsName:
		return lang.String(r.ID.Name), nil
	case property.Default == "" && property.IsFlag():
		return cty.False, nil
	}
	value, err := lang.FromPlain(property.DefaultValue())
	return value, lang.Located(err, r.block.at, "Invalid default")
}
