package lang

import (
	"context"
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Expr is a parsed expression.
type Expr = hclsyntax.Expression

// Eval evaluates expressions, one at a time.
//
// At compile time Host is nil, and a host:: call gives an unknown value, so the
// rest of its expression is still checked. Declared works the same way.
type Eval struct {
	Context context.Context
	Library *Library
	Host    Host
	// Declared lists the resources of a type, once every recipe is compiled.
	Declared func(e *Eval, typeName string, at hcl.Range) (cty.Value, Errors)
	Pins     *Pins

	needs Needs
	// secret is set once the current expression has touched a secret.
	secret bool
	// speculating is set in a branch that an unknown value may not choose.
	speculating bool
	inAttribute bool

	memo       map[*Thunk]cty.Value
	pending    []pending
	pendingSet map[any]bool
	stack      []*userFunction

	budget
	sizes sizes
}

// Value evaluates expr.
func (e *Eval) Value(expr Expr, scope *Scope) (Result, Errors) {
	if literal, ok := expr.(*hclsyntax.LiteralValueExpr); ok {
		return Result{Value: literal.Val}, nil
	}
	return e.outermost(expr, func() (cty.Value, Errors) { return e.eval(expr, scope) })
}

// outermost starts the limits anew, unless an evaluation is under way.
func (e *Eval) outermost(expr Expr, evaluate func() (cty.Value, Errors)) (result Result, errs Errors) {
	if e.depth == 0 && len(e.pending) == 0 {
		e.renew()
		e.needs, e.secret = 0, false
		defer func() {
			if cause := recover(); cause != nil {
				e.depth, e.pending, e.pendingSet, e.stack, e.speculating, e.inAttribute = 0, nil, nil, nil, false, false
				var at hcl.Range
				if expr != nil {
					at = expr.Range()
				}
				result, errs = Result{Value: cty.DynamicVal}, Errorf(at, cannotBeEvaluated, "%.200v.", cause)
				errs[0].Secret = e.secret
			}
		}()
	}
	return e.isolated(evaluate)
}

// isolated finds out what one definition needs, apart from its reader.
func (e *Eval) isolated(evaluate func() (cty.Value, Errors)) (Result, Errors) {
	needs, secret := e.needs, e.secret
	e.needs, e.secret = 0, false
	value, errs := evaluate()
	if errs != nil {
		value, errs, e.needs = cty.DynamicVal, errs.hinted(), 0
	} else if !e.unknown(value) {
		e.needs = 0
	}
	result := Result{value, e.needs}
	e.needs, e.secret = e.needs|needs, secret
	return result, errs
}

func (e *Eval) eval(expr Expr, scope *Scope) (cty.Value, Errors) {
	if errs := e.spend(1, expr); errs != nil {
		return cty.DynamicVal, errs
	}
	outer := e.secret
	e.secret = false
	e.depth++
	value, errs := e.dispatch(expr, scope)
	e.depth--
	if errs == nil {
		if value.Type() == cty.String {
			e.steps += e.weigh(value).bytes / bytesReadPerStep
		}
		e.secret = outer || e.secret || value.HasMark(secretMark)
		return value, nil
	}
	// Only an error that this very expression made can quote its operands.
	for _, err := range errs {
		if !err.placed {
			err.Secret, err.placed = err.Secret || e.secret && !err.ByName, true
			e.steps += stepsPerError + len(err.Detail)/bytesPerStep
		}
	}
	e.secret = e.secret || outer
	return cty.DynamicVal, errs
}

func (e *Eval) dispatch(expr Expr, scope *Scope) (cty.Value, Errors) {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return expr.Val, nil
	case *hclsyntax.ParenthesesExpr:
		return e.eval(expr.Expression, scope)
	case *hclsyntax.TemplateWrapExpr:
		return e.eval(expr.Wrapped, scope)
	case *quotedExpr:
		return e.quoted(expr, scope)
	case *hclsyntax.TemplateExpr, *hclsyntax.TemplateJoinExpr:
		return e.template(expr, scope)
	case *hclsyntax.ScopeTraversalExpr, *hclsyntax.RelativeTraversalExpr, *hclsyntax.IndexExpr:
		ref, errs := e.reference(expr, scope)
		if errs != nil || ref.Lazy == nil {
			return ref.Value, errs
		}
		return ref.Lazy.Value(e)
	case *hclsyntax.TupleConsExpr:
		values, errs := e.evalAll(expr.Exprs, scope)
		if errs != nil {
			return cty.DynamicVal, errs
		}
		return e.admit(cty.TupleVal(values), expr)
	case *hclsyntax.ObjectConsExpr:
		return e.object(expr, scope)
	case *hclsyntax.ConditionalExpr:
		return e.conditional(expr, scope)
	case *hclsyntax.BinaryOpExpr:
		return e.binary(expr, scope)
	case *hclsyntax.UnaryOpExpr:
		return e.operate(expr.Op, expr.SrcRange, scope, expr.Val)
	case *hclsyntax.ForExpr:
		return e.comprehension(expr, scope)
	case *hclsyntax.SplatExpr:
		return e.splat(expr, scope)
	case *hclsyntax.AnonSymbolExpr:
		ref, _, _ := scope.lookup(splatItem)
		return ref.Value, nil
	case *hclsyntax.FunctionCallExpr:
		return e.call(expr, scope)
	}
	return cty.DynamicVal, Errorf(expr.Range(), "Invalid expression", "This cannot be evaluated.")
}

func (e *Eval) evalAll(exprs []Expr, scope *Scope) ([]cty.Value, Errors) {
	values := make([]cty.Value, len(exprs))
	var errs Errors
	for i, expr := range exprs {
		value, failed := e.eval(expr, scope)
		values[i], errs = value, errs.join(failed)
	}
	return values, errs
}

// speculate checks expressions that an unknown value may or may not lead to.
func (e *Eval) speculate(scope *Scope, exprs ...Expr) Errors {
	before := e.speculating
	e.speculating = true
	_, errs := e.evalAll(exprs, scope)
	e.speculating = before
	return errs.AtLeast(NoSuchKey)
}

func (e *Eval) object(expr *hclsyntax.ObjectConsExpr, scope *Scope) (cty.Value, Errors) {
	fields := make(map[string]cty.Value, len(expr.Items))
	var errs Errors
	known, secret := true, false
	for _, item := range expr.Items {
		key, badKey := e.key(item.KeyExpr, scope)
		value, badValue := e.eval(item.ValueExpr, scope)
		errs = errs.join(badKey).join(badValue)
		fields[key.text], known, secret = value, known && key.known, secret || key.secret
	}
	if errs != nil || !known {
		return cty.DynamicVal, errs
	}
	return e.admit(markIf(cty.ObjectVal(fields), secret), expr)
}

type mapKey struct {
	text          string
	known, secret bool
}

func (e *Eval) key(expr Expr, scope *Scope) (mapKey, Errors) {
	if key, ok := expr.(*hclsyntax.ObjectConsKeyExpr); ok {
		expr = key.Wrapped
		if name := hcl.ExprAsKeyword(expr); name != "" && !key.ForceNonLiteral {
			return mapKey{text: name, known: true}, nil
		}
		if _, dotted := expr.(*hclsyntax.ScopeTraversalExpr); dotted && !key.ForceNonLiteral {
			return mapKey{}, Errorf(expr.Range(), "Ambiguous key", "Put it in quotes if it is a name with dots, or in parentheses if it is a reference.")
		}
	}
	value, errs := e.eval(expr, scope)
	if errs != nil || !value.IsKnown() {
		return mapKey{}, errs
	}
	return keyOf(value, expr.Range())
}

func keyOf(value cty.Value, at hcl.Range) (mapKey, Errors) {
	value, secret := Unmark(value)
	text, err := scalarText(value)
	if err != nil {
		return mapKey{}, badValue(at, "Invalid key", "%s", Sentence(err))
	}
	return mapKey{text, true, secret}, nil
}

var errNull = errors.New("it must not be null")
