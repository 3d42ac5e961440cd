package lang

import (
	"bytes"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// HCL splits every string into grapheme clusters, twice, which for long literals
// is most of the time of a compile. So plain ones are lifted out: the parser sees
// "" and blanks of the same length, and their text is put into its tree.

// minLifted is the length from which lifting pays.
const minLifted = 24

// span is a quoted string, quotes included.
type span struct{ start, end int }

// plainString reports the end of the string whose text starts at g.at, if it is
// the whole value of a line, and printable ASCII whose escapes mean the same in
// Go as in HCL, with no interpolation.
func (g *gauge) plainString() (end int, plain bool) {
	if !bytes.HasSuffix(g.src[:g.at], []byte(`= "`)) {
		return 0, false
	}
	for i := g.at; i+1 < len(g.src); i++ {
		switch c, next := g.src[i], g.src[i+1]; {
		case c == '"':
			return i + 1, next == '\n' && i-g.at >= minLifted
		case c == '\\' && (next == 'n' || next == 't' || next == 'r' || next == '"' || next == '\\'):
			i++
		case c == '\\', c < ' ', c > '~', next == '{' && (c == '$' || c == '%'):
			return 0, false
		}
	}
	return 0, false
}

// parseLifted parses a piece that holds the spans. It returns nil if anything is
// amiss, for the parser to say what from the piece as it is.
func parseLifted(name string, piece []byte, start hcl.Pos, spans []span) *hclsyntax.Body {
	blanked, waiting := bytes.Clone(piece), make(map[int]int, len(spans))
	for _, s := range spans {
		text := blanked[s.start-start.Byte : s.end-start.Byte]
		for i := range text {
			text[i] = ' '
		}
		text[0], text[1], waiting[s.start] = '"', '"', s.end
	}
	body, _ := parsePiece(name, blanked, start)
	if body == nil {
		return nil
	}
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		template, ok := node.(*hclsyntax.TemplateExpr)
		if !ok {
			return nil
		}
		at := &template.SrcRange
		if end, lifted := waiting[at.Start.Byte]; lifted {
			text, _ := strconv.Unquote(string(piece[at.Start.Byte-start.Byte : end-start.Byte])) // It is plain.
			at.End.Byte, at.End.Column = end, at.Start.Column+end-at.Start.Byte
			template.Parts = []Expr{&hclsyntax.LiteralValueExpr{Val: cty.StringVal(text), SrcRange: *at}}
			delete(waiting, at.Start.Byte)
		}
		return nil
	})
	if len(waiting) > 0 {
		return nil
	}
	return body
}
