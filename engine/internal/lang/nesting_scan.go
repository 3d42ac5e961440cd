package lang

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func (g *gauge) skipTo(end string) bool {
	found := bytes.Index(g.src[g.at:], []byte(end))
	if found >= 0 {
		g.at += found
	}
	return found >= 0
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// name reads an identifier, if one starts here.
func (g *gauge) name() []byte {
	start := g.at
	for g.at < len(g.src) {
		c, size := g.src[g.at], 1
		fits := c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || g.at > start && (c == '-' || isDigit(c))
		if c >= utf8.RuneSelf && g.tokens <= MaxTokens {
			// Only HCL knows its own tables, and asking is slow enough to count.
			_, size = utf8.DecodeRune(g.src[g.at:])
			sofar := "a"[:min(g.at-start, 1)]
			fits = !g.next("\ufeff") && hclsyntax.ValidIdentifier(sofar+string(g.src[g.at:g.at+size]))
			g.tokens++
		}
		if !fits {
			break
		}
		g.at += size
	}
	return g.src[start:g.at]
}

// number reads the rest of a number, so that 1e1-1 is not taken for a name.
func (g *gauge) number() {
	start := g.at - 1
	for ; g.at < len(g.src); g.at++ {
		c, rest := g.src[g.at], g.src[g.at+1:]
		if c|0x20 == 'e' && len(rest) > 1 && (rest[0] == '+' || rest[0] == '-') && isDigit(rest[1]) {
			g.at++
		} else if c == '.' {
			g.tokens++
		} else if !isDigit(c) && (c|0x20 != 'e' || len(rest) == 0 || !isDigit(rest[0])) {
			break
		}
	}
	// Dots at the end are not part of it.
	g.at = start + len(bytes.TrimRight(g.src[start:g.at], "."))
	g.mistake = checkSpelling(string(g.src[start:g.at]))
}

func (g *gauge) code(top *level) {
	if g.src[g.at] == ' ' {
		g.at++
		return
	}
	if g.tokens++; len(g.name()) > 0 {
		return
	}
	c := g.src[g.at]
	g.at++
	switch {
	case isDigit(c):
		g.number()
	case c == '\n' && len(g.open) == 1 && !g.next("\ufeff"): // HCL would drop a BOM that starts a piece.
		if g.at >= (len(g.cuts)+1)*g.pieceSize && g.at < len(g.src) {
			g.cuts = append(g.cuts, g.at)
		}
		g.tokens, g.descents = 0, 0
	case c == '"':
		if end, plain := g.plainString(); plain {
			g.plain = append(g.plain, span{g.at - 1, end})
		}
		g.push(level{kind: c})
	case c == '{':
		g.push(level{kind: c})
	case c == '#', c == '/' && g.next("/"):
		if !g.skipTo("\n") {
			g.at = len(g.src)
		}
	case c == '/' && g.next("*"):
		g.blockComment()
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
	case c == '!', c == '-', c == '?':
		g.descents++
		g.operator(top)
	case bytes.IndexByte([]byte("+*/%<>&|"), c) >= 0:
		g.operator(top)
	}
}

func (g *gauge) operator(top *level) {
	top.operators++
	g.operators++
}

func (g *gauge) blockComment() {
	if g.at++; g.skipTo("*/") {
		g.at += 2
	} else {
		g.mistake = errors.New("this comment is never closed with */")
	}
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
	for g.tokens += 2; g.at < len(g.src) && g.tokens <= MaxTokens; {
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
		case '\r':
			g.tokens++
		case '\n':
			if g.tokens++; top.kind != inHeredoc {
				continue
			}
			if line, _, _ := bytes.Cut(g.src[g.at:], []byte("\n")); bytes.Equal(bytes.TrimSpace(line), top.marker) {
				g.at += len(line)
				g.pop()
				return
			}
		case '$', '%':
			if g.tokens += 2; g.next("{") {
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
