package lang

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
)

// HCL's parser recurses without limit, and Go cannot recover from a stack
// overflow. So a source is measured against these before it is parsed.
const (
	MaxSource    = 16 << 20
	MaxNesting   = 256
	MaxOperators = 2000
	// MaxTokens bounds the parser's memory for one top-level item or template.
	MaxTokens = 1_000_000
	// MaxDescents bounds the tokens of one that make the parser recurse. After a
	// mistake it skips closing brackets, so then each may take it deeper.
	MaxDescents = 30_000
)

// pieceSize is the least length of the pieces that a large file is parsed in.
const pieceSize = 32 << 10

// What is open at a point of the source, besides brackets.
const (
	inQuotes   = '"'
	inHeredoc  = '<'
	inTemplate = 'T'
	inSequence = '$' // ${ or %{
)

type level struct {
	kind   byte
	marker []byte // ends a heredoc
	// operators counts those of the current expression, and directives the open
	// if and for directives.
	operators, directives int
}

// gauge follows HCL's lexer just far enough to know how deep the source nests.
type gauge struct {
	src              []byte
	at               int
	open             []level
	depth, operators int
	// tokens and descents count those of the current top-level item.
	tokens, descents int
	// cuts are offsets between top-level items, at least pieceSize apart on average.
	cuts      []int
	pieceSize int
	// plain has the strings that can be lifted, in order.
	plain []span
	// mistake is one that HCL would be slow to find.
	mistake error
}

func newGauge(src []byte, outermost byte) *gauge {
	return &gauge{src: src, open: append(make([]level, 0, 8), level{kind: outermost}), pieceSize: pieceSize}
}

// measure checks the limits, to the end of the source.
func (g *gauge) measure(name string) Errors {
	for g.at < len(g.src) {
		if summary, detail := g.advance(); summary != "" {
			return Errorf(RangeAt(name, g.src, g.at), summary, "%s", detail)
		}
	}
	return nil
}

// advance reads a little more, and describes the limit that this passes, if any.
func (g *gauge) advance() (summary, detail string) {
	switch top := &g.open[len(g.open)-1]; top.kind {
	case inQuotes, inHeredoc, inTemplate:
		g.text(top)
	default:
		g.code(top)
	}
	switch {
	case g.mistake != nil:
		return "Invalid syntax", Sentence(g.mistake)
	case g.depth > MaxNesting:
		return "Nested too deeply", fmt.Sprintf("Blocks, brackets, strings and directives may nest %d deep.", MaxNesting)
	case g.operators > MaxOperators:
		return "Expression too long", fmt.Sprintf("One expression may chain %d operators; use a list and a function such as anytrue or sum.", MaxOperators)
	case g.tokens > MaxTokens:
		return "Too long", fmt.Sprintf("One top-level block or template may have %d tokens; split it, or move its data to a JSON file.", MaxTokens)
	case g.descents > MaxDescents:
		return "Too long", fmt.Sprintf("One top-level block or template may have %d brackets, interpolations and signs; split it, or move its data to a JSON file.", MaxDescents)
	}
	return "", ""
}

// RangeAt returns the place of a byte of a file.
func RangeAt(name string, src []byte, offset int) hcl.Range {
	offset = min(offset, len(src))
	pos := hcl.Pos{Byte: offset, Line: bytes.Count(src[:offset], []byte("\n")) + 1}
	pos.Column = utf8.RuneCount(src[bytes.LastIndexByte(src[:offset], '\n')+1:offset]) + 1
	return hcl.Range{Filename: name, Start: pos, End: pos}
}

func (g *gauge) next(prefix string) bool { return bytes.HasPrefix(g.src[g.at:], []byte(prefix)) }

func (g *gauge) push(l level) {
	g.open = append(g.open, l)
	if g.depth++; l.kind != inQuotes {
		g.descents++
	}
}

func (g *gauge) pop() {
	top := g.open[len(g.open)-1]
	g.open = g.open[:len(g.open)-1]
	g.depth -= 1 + top.directives
	g.operators -= top.operators
}
