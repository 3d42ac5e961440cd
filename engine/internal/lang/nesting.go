package lang

import (
	"bytes"

	"github.com/hashicorp/hcl/v2"
)

// HCL's parser recurses without limit, and Go cannot recover from a stack
// overflow. So a source is measured against these before it is parsed.
const (
	MaxSource    = 16 << 20
	MaxNesting   = 256
	MaxOperators = 2000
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
	cuts             []int
}

// measure checks the limits, and returns offsets that lie between top-level items.
func measure(name string, src []byte, outermost byte) ([]int, Errors) {
	g := gauge{src: src, open: append(make([]level, 0, 8), level{kind: outermost})}
	for g.at < len(src) {
		switch top := &g.open[len(g.open)-1]; top.kind {
		case inQuotes, inHeredoc, inTemplate:
			g.text(top)
		default:
			g.code(top)
		}
		if g.depth > MaxNesting {
			return nil, Errorf(RangeAt(name, src, g.at), "Nested too deeply", "Blocks, brackets, strings and directives may nest %d deep.", MaxNesting)
		}
		if g.operators > MaxOperators {
			return nil, Errorf(RangeAt(name, src, g.at), "Expression too long", "One expression may chain %d operators; use a list and a function such as anytrue or sum.", MaxOperators)
		}
	}
	return g.cuts, nil
}

// RangeAt returns the place of a byte of a file.
func RangeAt(name string, src []byte, offset int) hcl.Range {
	offset = min(offset, len(src))
	pos := hcl.Pos{Byte: offset, Line: bytes.Count(src[:offset], []byte("\n")) + 1}
	pos.Column = len(bytes.Runes(src[bytes.LastIndexByte(src[:offset], '\n')+1:offset])) + 1
	return hcl.Range{Filename: name, Start: pos, End: pos}
}

func (g *gauge) next(prefix string) bool { return bytes.HasPrefix(g.src[g.at:], []byte(prefix)) }

func (g *gauge) push(l level) {
	g.open = append(g.open, l)
	g.depth++
}

func (g *gauge) pop() {
	top := g.open[len(g.open)-1]
	g.open = g.open[:len(g.open)-1]
	g.depth -= 1 + top.directives
	g.operators -= top.operators
}

func (g *gauge) skipTo(end string) bool {
	found := bytes.Index(g.src[g.at:], []byte(end))
	if found >= 0 {
		g.at += found
	}
	return found >= 0
}

func isNameByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= 0x80
}

// name reads an identifier, if one starts here.
func (g *gauge) name() []byte {
	start := g.at
	for ; g.at < len(g.src); g.at++ {
		if c := g.src[g.at]; !isNameByte(c) && (g.at == start || c != '-' && (c < '0' || c > '9')) {
			break
		}
	}
	return g.src[start:g.at]
}

func (g *gauge) code(top *level) {
	if len(g.name()) > 0 {
		return
	}
	c := g.src[g.at]
	g.at++
	switch {
	case c == ' ':
	case c == '\n':
		if len(g.open) == 1 && g.at >= (len(g.cuts)+1)*pieceSize && g.at < len(g.src) {
			g.cuts = append(g.cuts, g.at)
		}
	case c == '"', c == '{':
		g.push(level{kind: c})
	case c == '#', c == '/' && g.next("/"):
		if !g.skipTo("\n") {
			g.at = len(g.src)
		}
	case c == '/' && g.next("*") && g.blockComment():
	case c == '<' && g.next("<") && g.heredoc():
	case c == ')' && top.kind == '(', c == ']' && top.kind == '[':
		g.pop()
	case c == '}':
		g.closeBrace()
	case c == '=' && (g.next("=") || g.next(">")), (c == '!' || c == '<' || c == '>') && g.next("="):
		g.at++
		g.operator(top)
	case c == '=', c == ',':
		g.operators -= top.operators
		top.operators = 0
	case c == '(', c == '[':
		g.operator(top)
		g.push(level{kind: c})
	case bytes.IndexByte([]byte("!-+*/%<>&|?"), c) >= 0:
		g.operator(top)
	}
}

func (g *gauge) operator(top *level) {
	top.operators++
	g.operators++
}

func (g *gauge) blockComment() bool {
	g.at++
	if g.skipTo("*/") {
		g.at += 2
		return true
	}
	// Unclosed, so it is two operators; the limit on those bounds this search.
	g.at--
	return false
}

func (g *gauge) heredoc() bool {
	start := g.at
	if g.at++; g.next("-") {
		g.at++
	}
	if marker := g.name(); len(marker) > 0 && (g.next("\n") || g.next("\r\n")) {
		g.push(level{kind: inHeredoc, marker: marker})
		return true
	}
	g.at = start
	return false
}

// closeBrace ends a block, object or sequence, whatever brackets are open in it.
func (g *gauge) closeBrace() {
	for i := len(g.open) - 1; i > 0; i-- {
		if kind := g.open[i].kind; kind == '{' || kind == inSequence {
			for len(g.open) > i {
				g.pop()
			}
			return
		}
	}
}

func (g *gauge) text(top *level) {
	for g.at < len(g.src) {
		c := g.src[g.at]
		g.at++
		switch c {
		case '\\':
			if top.kind == inQuotes {
				g.at++
			}
		case '"':
			if top.kind == inQuotes {
				g.pop()
				return
			}
		case '\n':
			if top.kind != inHeredoc {
				continue
			}
			if line, _, _ := bytes.Cut(g.src[g.at:], []byte("\n")); bytes.Equal(bytes.TrimSpace(line), top.marker) {
				g.at += len(line)
				g.pop()
				return
			}
		case '$', '%':
			if g.next("{") {
				g.sequence(top, c == '%')
				return
			} else if g.next(string([]byte{c, '{'})) {
				g.at += 2
			}
		}
	}
}

func (g *gauge) sequence(top *level, directive bool) {
	g.at++
	if directive {
		switch keyword := string(directiveKeyword(g.src[g.at:])); {
		case keyword == "else":
		case keyword != "endif" && keyword != "endfor":
			top.directives++
			g.depth++
		case top.directives > 0:
			top.directives--
			g.depth--
		}
	}
	g.push(level{kind: inSequence})
}

// directiveKeyword returns the word that follows "%{".
func directiveKeyword(after []byte) []byte {
	return (&gauge{src: bytes.TrimLeft(bytes.TrimPrefix(after, []byte("~")), " \t\r\n")}).name()
}
