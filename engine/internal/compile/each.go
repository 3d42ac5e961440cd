package compile

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
)

// each calls visit for every element of b's for_each whose when holds, or once
// if there is no for_each. Where the host decides, it visits tentatively.
func (x expander) each(b *block, scope *lang.Scope, visit func(expander, *lang.Scope)) {
	if b.get("for_each") == nil {
		x.when(b, withLocalValues(b, scope), visit)
		return
	}
	iterator := "each"
	if b.keyword == "section" {
		iterator = b.label()
	}
	// A when that does not look at the element also protects the for_each.
	if when := b.get("when"); when != nil && !lang.Mentions(when, iterator) && (!hasLocals(b) || !lang.Mentions(when, "local")) {
		x.when(b, scope, func(x expander, scope *lang.Scope) {
			x.iterate(b, iterator, scope, func(x expander, scope *lang.Scope) { visit(x, withLocalValues(b, scope)) })
		})
		return
	}
	x.iterate(b, iterator, scope, func(x expander, scope *lang.Scope) { x.when(b, withLocalValues(b, scope), visit) })
}

func (x expander) when(b *block, scope *lang.Scope, visit func(expander, *lang.Scope)) {
	switch holds, known := x.condition(b, "when", scope); {
	case holds:
		visit(x, scope)
	case known:
		if b.kind != nil {
			if x.into.leftOut == nil {
				x.into.leftOut = map[resource.ID]bool{}
			}
			x.into.leftOut[resource.ID{Type: b.keyword, Name: b.label()}] = true
		}
	case x.into.late:
		x.tentative = true
		visit(x, scope)
	default:
		x.into.doubt(b)
	}
}

func (x expander) iterate(b *block, iterator string, scope *lang.Scope, visit func(expander, *lang.Scope)) {
	collection, secret := lang.Unmark(x.shape(b, "for_each", scope))
	at := b.placeOf("for_each")
	switch {
	case !collection.IsKnown():
		if x.into.doubt(b); x.into.late {
			x.tentative = true
			visit(x, scope.WithUnknown(iterator))
		}
		return
	case collection.IsNull():
		return
	case !collection.CanIterateElements():
		x.report(lang.Errorf(at, "Invalid for_each", "It must be a list or a map, not %s.", lang.Describe(collection)))
		x.into.doubt(b)
		return
	case secret:
		x.errorf(at, "Secret in for_each", "Its keys would show in the output. Loop over something that is not secret; the values may be.")
		x.into.doubt(b)
		return
	}
	for key, value := range collection.Elements() {
		if x.iterations++; x.iterations > MaxIterations && !x.halted {
			x.errorf(at, "Too many iterations", "The loops of a site may go round %d times in all.", MaxIterations)
			x.halted = true
		}
		if x.stopped() {
			return
		}
		visit(x, scope.With(iterator, lang.Ref{Lazy: &element{iterator, key, value}}))
	}
}

// element is the iterator of a for_each. It is smaller than an object.
type element struct {
	name       string
	key, value cty.Value
}

func (e *element) Child(_ *lang.Eval, name string) (lang.Ref, bool, lang.Errors) {
	if name == "key" {
		return lang.Ref{Value: e.key}, true, nil
	}
	return lang.Ref{Value: e.value}, name == "value", nil
}

func (e *element) Value(*lang.Eval) (cty.Value, lang.Errors) {
	return cty.ObjectVal(map[string]cty.Value{"key": e.key, "value": e.value}), nil
}

func (e *element) Missing(name string, at hcl.Range) lang.Errors {
	return lang.Errorf(at, "Unknown key", "%s has only key and value. Did you mean %[1]s.value.%[2]s?", e.name, name)
}
