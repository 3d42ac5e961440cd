package lang

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// constants returns the place and value of every string that needs no variable.
func constants(body *hclsyntax.Body) map[string]string {
	found := map[string]string{}
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		if template, ok := node.(*hclsyntax.TemplateExpr); ok && template.IsStringLiteral() {
			value, _ := template.Value(nil)
			found[fmt.Sprintf("%#v", template.SrcRange)] = value.GoString()
		}
		return nil
	})
	return found
}

func FuzzLiftingChangesNothing(f *testing.F) {
	for _, seed := range []string{
		"a = \"LONG\\n\\t\\r\\\"\\\\ $ % $$ {\"\n", "b \"x\" {\n  c = {\n    d = \"LONG\"\n    e = \"LONG\"\n  }\n}\n",
		"a = \"LONG$${x} %%{y} ${1}\"\n", "a = <<E\nb = \"LONG\"\n${{\nc = \"LONG\"\n}.c}\nE\n", "# a = \"LONG\"\n", "a = \"LONG\\x41\"\n",
		"a = x == \"LONG\"\n", "a = \"LONG\"\na = \"LONG\"\n", "a = (x >= \"LONG\"\n[0])\n", "a = \"${\nb = \"LONG\"\n}\"\n", "é = \"LONGé\"\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed string) {
		src, errs := DecodeText("f", []byte(strings.ReplaceAll(seed, "LONG", strings.Repeat("long text ", 4))))
		if errs != nil || len(src) >= pieceSize || escape(string(src)) != string(src) || newGauge(src, 0).measure("f") != nil {
			return
		}
		got, gotErrs := Parse("f", src, constants)
		whole, wantErrs := parsePiece("f", src, hcl.InitialPos)
		if wantErrs != nil || gotErrs != nil {
			if gotErrs == nil || wantErrs == nil || gotErrs[0].Range != wantErrs[0].Range {
				t.Fatalf("errors %v, want %v", gotErrs, wantErrs)
			}
		} else if diff := cmp.Diff(constants(whole), got[0]); diff != "" {
			t.Fatalf("strings (-HCL +lifted):\n%s", diff)
		}
	})
}
