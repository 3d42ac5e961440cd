package lang

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// splatItem names the element in a splat; no source can spell it.
const splatItem = "*"

// iterate calls visit with the scope of each element of a for expression. It
// reports whether the collection was known, and whether it was a secret.
func (e *Eval) iterate(expr *hclsyntax.ForExpr, scope *Scope, visit func(*Scope) Errors) (known, secret bool, _ Errors) {
	collection, errs := e.eval(expr.CollExpr, scope)
	if errs != nil {
		return false, false, errs
	}
	// Nothing keeps an expression's scope, so one serves every element.
	keyScope := scope.With(expr.KeyVar, Ref{Value: cty.DynamicVal})
	valueScope := keyScope.With(expr.ValVar, Ref{Value: cty.DynamicVal})
	if collection, secret = Unmark(collection); !collection.IsKnown() {
		body := slices.DeleteFunc([]Expr{expr.CondExpr, expr.KeyExpr, expr.ValExpr}, func(part Expr) bool { return part == nil })
		return false, secret, e.speculate(valueScope, body...)
	}
	if collection.IsNull() || !collection.CanIterateElements() {
		return false, secret, badValue(expr.CollExpr.Range(), "Nothing to loop over", "It must be a list or a map, not %s.", Describe(collection))
	}
	e.steps += collection.LengthInt() // Keys are sorted even if the first element fails.
	for key, value := range collection.Elements() {
		keyScope.ref.Value, valueScope.ref.Value = markIf(key, secret), markIf(value, secret)
		if errs := visit(valueScope); errs != nil {
			return false, secret, errs
		}
	}
	return true, secret, nil
}

func (e *Eval) comprehension(expr *hclsyntax.ForExpr, scope *Scope) (cty.Value, Errors) {
	var list []cty.Value
	groups := map[string][]cty.Value{}
	shapeKnown, shapeSecret := true, false
	known, secret, errs := e.iterate(expr, scope, func(scope *Scope) Errors {
		if expr.CondExpr != nil {
			keep, errs := e.condition(expr.CondExpr, scope)
			shapeKnown, shapeSecret = shapeKnown && keep.known, shapeSecret || keep.secret
			if errs == nil && !keep.known {
				return e.speculate(scope, expr.ValExpr).AtLeast(Fatal)
			} else if !keep.holds {
				return errs
			}
		}
		value, errs := e.eval(expr.ValExpr, scope)
		if expr.KeyExpr == nil {
			list = append(list, value)
			return errs
		}
		key, badKey := e.key(expr.KeyExpr, scope)
		shapeKnown, shapeSecret = shapeKnown && key.known, shapeSecret || key.secret
		if key.known && !expr.Group && groups[key.text] != nil {
			return badValue(expr.KeyExpr.Range(), "Duplicate key", "Two elements give the key %q. To collect them in a list, put ... after the value.", key.text)
		}
		groups[key.text] = append(groups[key.text], value)
		return errs.join(badKey)
	})
	if !known || !shapeKnown {
		return cty.DynamicVal, errs
	}
	if expr.KeyExpr == nil {
		return e.admit(markIf(cty.TupleVal(list), secret || shapeSecret), expr)
	}
	fields := make(map[string]cty.Value, len(groups))
	for key, values := range groups {
		if fields[key] = values[0]; expr.Group {
			fields[key] = cty.TupleVal(values)
		}
	}
	return e.admit(markIf(cty.ObjectVal(fields), secret || shapeSecret), expr)
}

func (e *Eval) splat(expr *hclsyntax.SplatExpr, scope *Scope) (cty.Value, Errors) {
	source, errs := e.eval(expr.Source, scope)
	if errs != nil || !source.IsKnown() {
		return cty.DynamicVal, errs
	}
	source, secret := Unmark(source)
	var items []cty.Value
	if !source.IsNull() {
		if items = []cty.Value{source}; IsList(source.Type()) {
			items = source.AsValueSlice()
			e.steps += len(items)
		}
	}
	for i, item := range items {
		if items[i], errs = e.eval(expr.Each, scope.With(splatItem, Ref{Value: item})); errs != nil {
			return cty.DynamicVal, errs
		}
	}
	return e.admit(markIf(cty.TupleVal(items), secret), expr)
}
