package lang

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func addSources(f *testing.F) {
	for _, seed := range []string{
		"a = 1\nb \"c\" {\n  d = [1, {e = (2)}]\n}\n",
		"a = \"x\\\"${f(\"y\")} $${z} %%{ %{if b}c%{else}d%{endif}\"\nb = 2\n",
		"a = <<-EOT\n  ${b} $\n  EOT x\n  %{for c in d}\n  EOT\n%{endfor}\n  EOT\nb = <<é\né\nc = [[1]]\n",
		"# \"[\n/* \n{ */ a = 1 // (\nb = !-c ? d[0].e[*].f : 1e1-1-1.5e+2\n",
		"a = <<×\nb = ((1))\n", "a = {for k, v in b : k => v... if c}\n\ufeffb = 1\n", "a = \"${(}\" [[\n", "a = \"${{~}}\"\r\n",
		"a = <<E\n$\nE\nb = [[]]\nE\n", "a = <<E\n%\r\nE\n[\n", "a = 1...e1-1-1\n", "a = \"$\"[[\"%\\\"\"",
	} {
		f.Add(seed)
	}
}

// spell turns each control byte into a word of the language, which a fuzzer would
// seldom hit upon. So it does each byte past ASCII, if text is not UTF-8.
func spell(text string, words ...string) string {
	var out strings.Builder
	valid := utf8.ValidString(text)
	for _, c := range []byte(text) {
		if c < ' ' && c != '\n' && c != '\r' || c >= utf8.RuneSelf && !valid {
			out.WriteString(words[int(c)%len(words)])
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

func spellSource(text string) string {
	return spell(text, "a = ", "b {\n", "}\n", "<<E\n", "<<-E\n", "\nE\n", "E", "\n", `"`, `\`, "${", "%{", "$", "%", "~", "}", "{", "[", "]", "(", ")",
		"%{if true}", "%{else}", "%{endif}", "%{for x in l}", "%{endfor}", "/*", "*/", "#", " ", "1e1", "-", "!", "?", ":", ",", ".", "é", "×", "\u0301", "\u00a0", "\r", "\ufeff", "\xff")
}

// peaks is the most that a gauge has counted.
type peaks struct{ depth, operators, tokens, descents int }

// read runs a gauge that cuts wherever it may. It is false if it refuses src.
func read(src []byte, outermost byte) (g *gauge, most peaks, ok bool) {
	g = newGauge(src, outermost)
	for g.pieceSize = 1; g.at < len(src); {
		if refusal, _ := g.advance(); refusal != "" {
			return g, most, false
		}
		most = peaks{max(most.depth, g.depth), max(most.operators, g.operators), max(most.tokens, g.tokens), max(most.descents, g.descents)}
	}
	return g, most, true
}

// checkTokens compares what the gauge counted with the tokens of each piece.
func checkTokens(t *testing.T, tokens hclsyntax.Tokens, cuts []int, most peaks) {
	count, descents := 0, 0
	for _, token := range tokens {
		if len(cuts) > 0 && token.Range.Start.Byte >= cuts[0] {
			cuts, count, descents = cuts[1:], 0, 0
		}
		switch count++; token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenOHeredoc, hclsyntax.TokenTemplateInterp,
			hclsyntax.TokenTemplateControl, hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion:
			descents++
		}
		// The gauge takes some short runs of tokens for one.
		if descents > most.descents || count > 2*most.tokens+3 {
			t.Fatalf("HCL has %d tokens and %d descents by %s, and the gauge %+v", count, descents, token.Range, most)
		}
	}
}

// height finds how deep a tree is.
type height struct{ now, most int }

func (h *height) Enter(hclsyntax.Node) hcl.Diagnostics {
	h.now++
	h.most = max(h.most, h.now)
	return nil
}

func (h *height) Exit(hclsyntax.Node) hcl.Diagnostics {
	h.now--
	return nil
}

func checkHeight(t *testing.T, tree hclsyntax.Node, most peaks) {
	var h height
	// A level of the source is up to four nodes, and an operator up to two.
	if _ = hclsyntax.Walk(tree, &h); h.most > 4*most.depth+2*most.operators+6 {
		t.Fatalf("the tree is %d deep, and the gauge has %+v", h.most, most)
	}
}

// outline lists the top-level items of a body, with the place of every node.
func outline(body *hclsyntax.Body) map[int]string {
	items := map[int]string{}
	describe := func(item hclsyntax.Node) {
		var nodes []string
		_ = hclsyntax.VisitAll(item, func(node hclsyntax.Node) hcl.Diagnostics {
			switch node.(type) {
			case hclsyntax.Attributes, hclsyntax.Blocks: // Their range is that of any member.
			default:
				nodes = append(nodes, fmt.Sprintf("%T %s %d", node, node.Range(), node.Range().End.Byte))
			}
			return nil
		})
		items[item.Range().Start.Byte] = strings.Join(slices.Sorted(slices.Values(nodes)), "\n")
	}
	for _, attribute := range body.Attributes {
		describe(attribute)
	}
	for _, block := range body.Blocks {
		describe(block)
	}
	return items
}

// The gauge never counts too little, and its cuts do not change the parse.
func FuzzGauge(f *testing.F) {
	addSources(f)
	f.Fuzz(func(t *testing.T, saved string) {
		text, errs := DecodeText("f", []byte(spellSource(saved)))
		src := []byte(escape(string(text)))
		g, most, ok := read(src, 0)
		if errs != nil || !ok {
			return
		}
		tokens, _ := hclsyntax.LexConfig(src, "f", hcl.InitialPos)
		checkTokens(t, tokens, g.cuts, most)

		whole, wholeErrs := parsePiece("f", src, hcl.InitialPos)
		pieces, errs := parsePieces("f", src, g.cuts, nil, outline)
		noPanic(t, errs)
		if wholeErrs != nil {
			// Whoever joins the pieces finds an argument that is set twice.
			if errs == nil && wholeErrs[0].Summary != "Attribute redefined" {
				t.Fatalf("only the whole fails: %v", wholeErrs)
			}
			return
		}
		checkHeight(t, whole, most)
		joined := map[int]string{}
		for _, piece := range pieces {
			maps.Copy(joined, piece)
		}
		if diff := cmp.Diff(outline(whole), joined); diff != "" {
			t.Fatalf("errors %v, items (-whole +pieces):\n%s", errs, diff)
		}
	})
}

func panicked(err *Error) bool {
	return err.Summary == cannotBeEvaluated || strings.Contains(strings.ToLower(err.Detail), "runtime error:")
}

func noPanic(t *testing.T, errs Errors) {
	t.Helper()
	if slices.ContainsFunc(errs, panicked) {
		t.Fatalf("a panic was recovered: %v", errs)
	}
}
