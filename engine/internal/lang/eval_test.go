package lang

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

type emptyCookbook struct{}

func (emptyCookbook) ReadFile(string) ([]byte, error)          { return nil, fs.ErrNotExist }
func (emptyCookbook) FileExists(string) (bool, error)          { return false, nil }
func (emptyCookbook) FileSet(string, string) ([]string, error) { return nil, nil }
func (emptyCookbook) Template(string) (Expr, error)            { return nil, fs.ErrNotExist }

func testVariables() map[string]cty.Value {
	list := cty.TupleVal([]cty.Value{cty.NumberIntVal(1), cty.StringVal("b"), cty.True})
	object := cty.ObjectVal(map[string]cty.Value{"a": cty.NumberIntVal(2), "l": list, "z": Null()})
	return map[string]cty.Value{"n": cty.NumberIntVal(3), "s": cty.StringVal("a"), "l": list, "m": object, "o": cty.TupleVal([]cty.Value{object, object})}
}

// newTestLibrary has no host, so nothing that it evaluates can run.
func newTestLibrary() *Library {
	library, root := NewLibrary(), (*Scope)(nil).InCookbook(emptyCookbook{})
	for name, value := range testVariables() {
		root = root.With(name, Ref{Value: value})
	}
	library.SetRoot(root)
	return library
}

// evaluate returns no expression if source does not parse.
func evaluate(t *testing.T, library *Library, source string) (Expr, Result, Errors) {
	t.Helper()
	src, errs := DecodeText("f", []byte("x = "+source+"\n"))
	if errs != nil {
		return nil, Result{}, nil
	}
	pieces, errs := Parse("f", src, func(body *hclsyntax.Body) *hclsyntax.Attribute { return body.Attributes["x"] })
	if noPanic(t, errs); errs != nil || pieces[0] == nil {
		return nil, Result{}, nil
	}
	expr := pieces[0].Expr
	if errs := library.Check(expr, nil); errs != nil {
		return nil, Result{}, nil
	}
	result, errs := (&Eval{Context: t.Context(), Library: library}).Value(expr, library.root)
	noPanic(t, errs)
	return expr, result, errs
}

// differsOnPurpose reports whether expr has what we evaluate in another way: the
// lazy operators, and functions.
func differsOnPurpose(expr Expr) (differs bool) {
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.FunctionCallExpr, *hclsyntax.ConditionalExpr:
			differs = true
		case *hclsyntax.BinaryOpExpr:
			differs = differs || node.Op == hclsyntax.OpLogicalAnd || node.Op == hclsyntax.OpLogicalOr
		}
		return nil
	})
	return differs
}

// No expression panics, and those without our repairs mean what they do in HCL.
func FuzzEval(f *testing.F) {
	for _, seed := range []string{
		`[n + 1, -n * 2.5, n % 2, n / 4, n >= "2", !true, s == "a", l != m]`, `{a = 1, (s) = 2, "${n}" = l[1], 4 = m.l.0}`,
		`[for i, v in l : "${i}${v}" if i > 0]`, `{for k, v in m : "x" => k...}`, `[o[*].a, o.*.l.0, s[*], m.z[*], m["a"]]`,
		`"%{for k, v in m}${k} %{~ endfor}${n}"`, "<<-E\n  a ${s}\n   b\n  E", `n > 2 ? m.z == null || m.z.a : try(l[9], can(m.b))`,
		`host::exists(s) ? [host::read(s)] : {(host::output(s)) = sensitive(l)[0]}`, `format("%5.2f %[1]v %%", n)`,
		`yamldecode("a: &x [1, {b: .5}]\nc: *x")`, `jsondecode("{\"a\": [1e3, null]}")`, `replace(s, "/(a)/", "$1$1")`,
	} {
		f.Add(seed)
	}
	library := newTestLibrary()
	words := append(awkward(), "[for k, v in ", "{for k, v in ", " : ", " => ", " if ", "...", "[*]", ".*", " == ", " ? ", " && ", `"${`, `}"`, ", ", "v", "k")
	f.Fuzz(func(t *testing.T, source string) {
		source = spell(source, words...)
		expr, ours, errs := evaluate(t, library, source)
		if expr == nil || differsOnPurpose(expr) || !isASCII(source) || strings.Contains(strings.ToLower(source), `\u`) {
			return
		}
		for _, err := range errs {
			if strings.Contains(err.Detail, "divides by zero") || strings.Contains(err.Detail, "thousand digits") || err.ByName && err.Class == Fatal {
				return // HCL would go on, perhaps for ever.
			}
		}
		theirs, diags := expr.Value(&hcl.EvalContext{Variables: testVariables()})
		if diags.HasErrors() && errs == nil && strings.Contains(source, "if") {
			return // HCL checks a filter even if there is nothing to filter.
		} else if diags.HasErrors() != (errs != nil) {
			t.Fatalf("HCL says %v, and we say %v", diags, errs)
		} else if errs != nil || strings.Contains(theirs.GoString(), "-0") {
			return // We print no negative zero.
		}
		if diff := cmp.Diff(Plain(theirs, nil), Plain(ours.Value, nil)); diff != "" {
			t.Fatalf("the value (-HCL +ours):\n%s", diff)
		}
	})
}

// awkward is arguments that a function may not expect.
func awkward() []string {
	return []string{
		"null", "0", "-1", "0.5", "1e30", `""`, `"a"`, `"%d"`, "true", "[]", "[null]", `["a", null]`, "[[]]", "l", "m", "o", "{}", "{a = [null]}",
		`toset(["a"])`, `tolist([tostring(null)])`, `sensitive("a")`, "sensitive(l)", `[sensitive("a")]`, `sensitive({a = ["b"]})`, "sensitive(null)",
		`host::read("f")`, `[host::read("f")]`, `"10.0.0.0/8"`,
	}
}

func TestNoArgumentsMakeAFunctionPanic(t *testing.T) {
	library := newTestLibrary()
	var values []cty.Value
	for _, source := range awkward() {
		_, result, _ := evaluate(t, library, source)
		values = append(values, result.Value)
	}
	for _, name := range library.Names() {
		for _, args := range []string{"(a)", "(a, b)", "(a, b, b)", "(s, a, b)"} {
			expr, _ := hclsyntax.ParseExpression([]byte(name+args), "f", hcl.InitialPos)
			if library.Check(expr, nil) != nil {
				continue
			}
			for i, a := range values {
				for j, b := range values[:max(1, len(values)*min(1, strings.Count(args, "b")))] {
					scope := library.root.With("a", Ref{Value: a}).With("b", Ref{Value: b})
					if !a.IsWhollyKnown() || !b.IsWhollyKnown() {
						scope.needs, scope.parent.needs = NeedsHost, NeedsHost
					}
					result, errs := (&Eval{Context: t.Context(), Library: library}).Value(expr, scope)
					if errs == nil && result.Needs == 0 && !result.Value.IsWhollyKnown() || errs != nil && panicked(errs[0]) {
						t.Errorf("%s%s with a = %s, b = %s gives %#v, %v", name, args, awkward()[i], awkward()[j], result.Value, errs)
					}
				}
			}
		}
	}
}

func TestWrappingALargeValueTakesFewSteps(t *testing.T) {
	e := &Eval{Context: t.Context()}
	large := Strings(make([]string, 1000))
	e.weigh(large)
	e.renew()
	got := e.weigh(cty.TupleVal([]cty.Value{large, Sensitive(large)}))
	if diff := cmp.Diff([]int{2003, 2 * stepsPerValue}, []int{got.values, e.steps}); diff != "" {
		t.Errorf("values and steps (-want +got):\n%s", diff)
	}
}
