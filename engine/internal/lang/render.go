package lang

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// page is the text of a template so far.
type page struct {
	text            []byte
	unknown, secret bool
}

// Render evaluates a template file of scope's cookbook, which sees node, facts
// and the keys of variables. The result is a string.
func (e *Eval) Render(template Expr, scope *Scope, variables Result) (Result, Errors) {
	return e.outermost(template, func() (cty.Value, Errors) {
		if e.needs |= variables.Needs; !variables.Value.IsKnown() {
			return cty.DynamicVal, nil
		}
		return e.renderFile(template, scope, variables.Value)
	})
}

func (e *Eval) renderFile(template Expr, scope *Scope, variables cty.Value) (cty.Value, Errors) {
	return e.eval(&hclsyntax.TemplateExpr{Parts: []Expr{template}, SrcRange: template.Range()}, scope.forTemplate(e.Library.root, variables))
}

func (e *Eval) template(expr Expr, scope *Scope) (cty.Value, Errors) {
	out := page{text: make([]byte, 0, 128)}
	if errs := e.write(&out, expr, scope); errs != nil || out.unknown {
		return cty.DynamicVal, errs
	}
	// Pieces that are each normal may not be when they are joined.
	return e.admit(markIf(String(Unescape(string(out.text))), out.secret), expr)
}

// write adds expr to out. Directives write straight to it, and build no values.
func (e *Eval) write(out *page, expr Expr, scope *Scope) (errs Errors) {
	if errs := e.spend(1, expr); errs != nil {
		return errs
	}
	e.depth++
	defer func() { e.depth-- }()
	switch expr := expr.(type) {
	case *hclsyntax.TemplateExpr:
		for _, part := range expr.Parts {
			errs = errs.join(e.write(out, part, scope))
		}
		return errs
	case *hclsyntax.ConditionalExpr:
		chosen, secret, errs := e.branch(expr, scope)
		if out.secret = out.secret || secret; chosen != nil {
			return e.write(out, chosen, scope)
		}
		out.unknown = true
		return errs
	case *hclsyntax.TemplateJoinExpr:
		loop := expr.Tuple.(*hclsyntax.ForExpr)
		known, secret, errs := e.iterate(loop, scope, func(scope *Scope) Errors { return e.write(out, loop.ValExpr, scope) })
		out.unknown, out.secret = out.unknown || !known, out.secret || secret
		return errs
	}
	value, errs := e.eval(expr, scope)
	value, secret := Unmark(value)
	if out.secret = out.secret || secret; errs != nil || !value.IsKnown() {
		out.unknown = true
		return errs
	}
	text, err := scalarText(value)
	if err != nil {
		hint := "Use join() or jsonencode()."
		if value.IsNull() {
			hint = "Test for null first, or use coalesce()."
		}
		errs = badValue(expr.Range(), "Cannot be put in a string", "%s %s", Sentence(err), hint)
		errs[0].ByName = true
	}
	if e.checkSize(size{bytes: len(out.text) + len(text)}, expr); e.stopped != nil {
		return e.stopped
	}
	out.text = append(out.text, text...)
	return errs
}
