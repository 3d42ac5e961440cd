package lang

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// The slips of people who come from shell, ERB, Chef and Terraform. HCL either
// accepts them with another meaning, or refuses them without saying why.

// checkShellArguments refuses ${1}, which HCL would render as 1.
func checkShellArguments(parts ...Expr) (errs Errors) {
	for _, part := range parts {
		if literal, ok := part.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.Number && literal.SrcRange.End.Byte-literal.SrcRange.Start.Byte == 1 {
			digit, _ := scalarText(literal.Val)
			errs = errs.join(Errorf(literal.SrcRange, "Number in an interpolation", "${%s} is just %[1]s. For an argument of a script or a group of a regular expression, write $${%[1]s}.", digit))
		}
	}
	return errs
}

// checkTemplateSlips looks at a template file as it was saved.
func checkTemplateSlips(name string, saved []byte) Errors {
	if at := bytes.Index(saved, []byte("<%")); at >= 0 && strings.HasSuffix(name, ".erb") {
		return Errorf(RangeAt(name, saved, at), "ERB template", "Templates are HCL: write ${x} for <%%= @x %%>, and %%{ if x } for <%% if x %%>. If the tags are meant as text, give the file another extension.")
	}
	for at := 0; ; at += 2 {
		next := bytes.Index(saved[at:], []byte("%{"))
		if at += next; next < 0 {
			return nil
		}
		keyword := directiveKeyword(saved[at+2:])
		_, rest, _ := bytes.Cut(saved[at+2:], keyword)
		rest = bytes.TrimLeft(rest, " ")
		isElseIf := slices.Contains([]string{"elseif", "elsif", "elif"}, string(keyword)) && !bytes.HasPrefix(rest, []byte("}"))
		if (isElseIf || string(keyword) == "else" && bytes.HasPrefix(rest, []byte("if "))) && (at == 0 || saved[at-1] != '%') {
			return Errorf(RangeAt(name, saved, at), "There is no else if", "Nest the directives: %%{ else }%%{ if x } ... %%{ endif }%%{ endif }.")
		}
	}
}

// explainSyntax mends what HCL's parser says of src.
func explainSyntax(errs Errors, src []byte, start hcl.Pos) Errors {
	for _, err := range errs {
		if err.Summary == "Invalid template control keyword" {
			err.Detail += " For a literal %{, as in verify's %{path}, write %%{."
		}
	}
	if offset := errs[0].Range.Start.Byte - start.Byte; offset >= 0 && offset < len(src) {
		line, _, _ := bytes.Cut(src[offset:], []byte("\n"))
		if bytes.HasPrefix(line, []byte("<<")) {
			return Errorf(errs[0].Range, "Invalid heredoc", "Nothing may follow the marker, as in <<-EOT, on its line: not even a space.")
		}
		if c, _ := utf8.DecodeRune(line); c >= utf8.RuneSelf && !unicode.IsLetter(c) && errs[0].Summary == "Invalid character" {
			return Errorf(errs[0].Range, "Invalid character", "This is %U, which often comes with pasted text. Outside strings and comments, use plain spaces and quotes.", c)
		}
	}
	return errs
}

// insteadOf returns, after a space, what to write for a variable or a function
// of another tool.
func insteadOf(name string) string {
	return map[string]string{
		"var":                " Values come from attributes, read as node.x, or from locals, read as local.x.",
		"path":               " file() and templatefile() already start in the cookbook.",
		"count":              " Use for_each = range(N), and each.key.",
		"new_resource":       " A custom resource reads its properties from self.",
		"data_bag_item":      ` Write data_bag("BAG").ITEM.`,
		"platform":           " Compare facts.platform.",
		"platform_family":    " Compare facts.platform_family.",
		"value_for_platform": " Write lookup({ debian = ... }, facts.platform).",
		"search":             ` nodes("GROUP") lists the inventory.`,
		"shell_out":          " Use host::output.",
		"lazy":               " What reads the machine with host:: waits by itself.",
	}[name]
}

// KeysRead returns the keys that expr reads from a variable, with their places.
func KeysRead(expr Expr, variable string) map[string]hcl.Range {
	keys := map[string]hcl.Range{}
	for _, traversal := range expr.Variables() {
		if len(traversal) > 1 && traversal.RootName() == variable {
			if step, ok := traversal[1].(hcl.TraverseAttr); ok {
				keys[step.Name] = step.SrcRange
			}
		}
	}
	return keys
}

// Literals returns the literals that a conditional may choose.
func Literals(expr Expr) []Expr {
	switch expr := expr.(type) {
	case *hclsyntax.ConditionalExpr:
		return append(Literals(expr.TrueResult), Literals(expr.FalseResult)...)
	case *hclsyntax.ParenthesesExpr:
		return Literals(expr.Expression)
	case *hclsyntax.LiteralValueExpr:
		return []Expr{expr}
	case *hclsyntax.TemplateExpr:
		if expr.IsStringLiteral() {
			return expr.Parts
		}
	}
	return nil
}

// IsCallTo reports whether expr is a call to a function, and nothing more.
func IsCallTo(expr Expr, function string) bool {
	call, ok := expr.(*hclsyntax.FunctionCallExpr)
	return ok && call.Name == function
}
