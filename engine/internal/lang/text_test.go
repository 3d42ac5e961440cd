package lang

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Any bytes come back from a value, alone or joined to others.
func FuzzBytesStayBytes(f *testing.F) {
	for _, seed := range [][2]string{
		{"e", "\u0301"}, {"\uf900", "\xff\xfe"}, {"\xf4\x8f", "\xb9\x81"}, {"\U0010fe41", "\u1100\u1161"}, {"\u1100", "\u1161"},
		{"a" + strings.Repeat("\u0316", 40), "\u034f"}, {"\xc3", "\xa9"}, {"e" + strings.Repeat("\u0316", 29), "\uff9e\u1161"},
	} {
		f.Add(seed[0], seed[1])
	}
	library := newTestLibrary()
	f.Fuzz(func(t *testing.T, a, b string) {
		scope := library.root.With("a", Ref{Value: String(a)}).With("b", Ref{Value: String(b)})
		for source, want := range map[string]string{
			"a": a, `"${a}${b}"`: a + b, `join("", [a, b])`: a + b, `format("%s%s", a, b)`: a + b, "keys({(a) = 1})[0]": a, "base64decode(base64encode(a))": a,
		} {
			expr, _ := hclsyntax.ParseExpression([]byte(source), "f", hcl.InitialPos)
			result, errs := (&Eval{Context: t.Context(), Library: library}).Value(expr, scope)
			if errs != nil {
				t.Fatal(errs)
			} else if diff := cmp.Diff(want, Text(result.Value)); diff != "" {
				t.Fatalf("%s (-want +got):\n%s", source, diff)
			}
		}
	})
}

// Text without HCL's own markers renders as itself, also between directives,
// and whatever else a template holds stays within the gauge's counts.
func FuzzTemplate(f *testing.F) {
	addSources(f)
	for _, seed := range []string{
		"%{HTTP_HOST} 100% $5 \r x\r\n", "\ufeffe\u0301 \xff", "  %{ if true }  \n  ${1}\n%{~ else }%{ endif }\r\n", "%{for x in [1]}${x}%{endfor}$", "%", "$\n",
	} {
		f.Add(seed)
	}
	library := newTestLibrary()
	render := func(t *testing.T, text string) (Result, Errors) {
		template, errs := ParseTemplate("f", []byte(text))
		if errs != nil {
			return Result{}, errs
		}
		return (&Eval{Context: t.Context(), Library: library}).Render(template, library.root, Result{Value: cty.EmptyObjectVal})
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = spellSource(text)
		src := hideLiterals([]byte(text))
		_, most, ok := read(src, inTemplate)
		if !ok {
			return
		}
		tokens, _ := hclsyntax.LexTemplate(src, "f", hcl.InitialPos)
		checkTokens(t, tokens, nil, most)
		_, errs := render(t, text)
		noPanic(t, errs)

		for _, marker := range []string{"${", "%%{", "if", "else", "for"} {
			if strings.Contains(text, marker) {
				return
			}
		}
		for template, want := range map[string]string{text: text, " %{ if true }\n" + text + "\n%{ endif } \n" + text: text + "\n" + text} {
			result, errs := render(t, template)
			if errs != nil {
				t.Fatal(errs)
			} else if diff := cmp.Diff(want, Text(result.Value)); diff != "" {
				t.Fatalf("%q (-want +got):\n%s", template, diff)
			}
		}
	})
}
