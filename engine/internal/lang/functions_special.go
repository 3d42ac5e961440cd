package lang

import (
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// specialFunctions are the ones that are part of the language.
func specialFunctions() map[string]Function {
	return map[string]Function{
		"try":          {Min: 1, Max: -1, form: try},
		"can":          {Min: 1, Max: 1, form: can},
		"lookup":       {Min: 2, Max: 3, form: lookup},
		"templatefile": {Min: 1, Max: 2, form: templatefile},
		"append":       {Min: 1, Max: 1, Call: appendToAttribute},
		"declared":     {Min: 1, Max: 1, Call: declared},
		"sensitive": {Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
			c.walk(c.Args[0])
			return c.Eval.Library.Secret(c.Args[0]), nil
		}},
		"nonsensitive": {Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
			c.walk(c.Args[0])
			value, _ := c.Args[0].UnmarkDeep()
			return value, nil
		}},
		"issensitive": {Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
			c.walk(c.Args[0])
			return cty.BoolVal(HasSecret(c.Args[0])), nil
		}},
	}
}

// attempt evaluates expr. hidden is the errors that try may hide, and value is
// unknown if the host could yet make it fail.
func (e *Eval) attempt(expr Expr, scope *Scope) (value cty.Value, hidden, fatal Errors) {
	value, hidden = e.eval(expr, scope)
	if hidden == nil && e.unknown(value) {
		value = cty.DynamicVal
	}
	return value, hidden, hidden.AtLeast(Fatal)
}

func try(e *Eval, call *hclsyntax.FunctionCallExpr, scope *Scope) (_ cty.Value, last Errors) {
	for i, arg := range call.Args {
		value, hidden, fatal := e.attempt(arg, scope)
		switch {
		case fatal != nil:
			return cty.DynamicVal, fatal
		case hidden != nil:
			last = hidden
		case !value.IsKnown():
			return value, e.speculate(scope, call.Args[i+1:]...).AtLeast(Fatal)
		default:
			return value, nil
		}
	}
	return cty.DynamicVal, last
}

func can(e *Eval, call *hclsyntax.FunctionCallExpr, scope *Scope) (cty.Value, Errors) {
	value, hidden, fatal := e.attempt(call.Args[0], scope)
	if hidden == nil && !value.IsKnown() {
		return cty.DynamicVal, nil
	}
	return cty.BoolVal(hidden == nil), fatal
}

// lookup reads one key of a lazy map, so lookup(node, "x", null) is no cycle.
func lookup(e *Eval, call *hclsyntax.FunctionCallExpr, scope *Scope) (cty.Value, Errors) {
	object, errs := e.reference(call.Args[0], scope)
	key, badKey := e.key(call.Args[1], scope)
	if errs = errs.join(badKey); errs != nil {
		return cty.DynamicVal, errs
	}
	if !key.known {
		return cty.DynamicVal, e.speculate(scope, call.Args[2:]...)
	}
	ref, found, errs := e.find(object, key.text, call.Args[0].Range())
	if errs == nil && !found && len(call.Args) == 2 {
		ref, errs = e.child(object, key.text, call.Args[1].Range())
	} else if errs == nil && !found {
		ref, errs = e.reference(call.Args[2], scope)
	}
	if errs != nil {
		return cty.DynamicVal, errs
	}
	value, errs := e.resolve(ref)
	return markIf(value, key.secret), errs
}

// templatefile is a form so that unknown variables still let it check the file.
func templatefile(e *Eval, call *hclsyntax.FunctionCallExpr, scope *Scope) (cty.Value, Errors) {
	args, errs := e.evalAll(call.Args, scope)
	if args = append(args, cty.EmptyObjectVal); errs != nil || !args[0].IsKnown() || !args[1].IsKnown() {
		return cty.DynamicVal, errs
	}
	c := Call{Eval: e, Args: args, at: call.Args[0].Range()}
	name := c.Text(0)
	if args[1].IsNull() || !IsMap(args[1].Type()) {
		c.refuse(1, "a map")
	}
	if c.err != nil {
		return cty.DynamicVal, callError(call, c.err)
	}
	template, err := scope.cookbook.Template(name)
	if err != nil {
		return cty.DynamicVal, callError(call, missingFile(&c, err))
	}
	if e.speculating && len(e.stack) > 0 {
		return cty.DynamicVal, nil // It may be including itself.
	}
	return e.recurse(&userFunction{name: "templatefile"}, call.Range(), func() (cty.Value, Errors) {
		return e.renderFile(template, scope, args[1])
	})
}

func appendToAttribute(c *Call) (cty.Value, error) {
	if !c.Eval.inAttribute {
		return cty.NilVal, Errorf(c.at, "append outside an attribute", "append extends an attribute's list from a lower level. To join lists here, use concat().")
	}
	if c.Args[0].IsNull() {
		return cty.NilVal, errNull
	}
	items := c.Args
	if IsList(c.Args[0].Type()) {
		items = c.list(0)
	}
	return cty.TupleVal(items).Mark(appendMark), nil
}

func declared(c *Call) (cty.Value, error) {
	e, name := c.Eval, c.Text(0)
	switch {
	case c.Failed():
		return cty.NilVal, errors.ErrUnsupported
	case e.inAttribute:
		return cty.NilVal, DeclaredMisplaced(c.at)
	case e.Declared == nil:
		e.needs |= NeedsDeclared
		return cty.DynamicVal, nil
	}
	value, errs := e.Declared(e, name, c.at)
	if errs != nil {
		return cty.NilVal, errs
	}
	return value, nil
}

// DeclaredMisplaced is the error for a declared() that would decide what is declared.
func DeclaredMisplaced(at hcl.Range) Errors {
	return Errorf(at, "declared() is not allowed here", "It lists the finished collection, so only a resource's properties and templates may use it.")
}
