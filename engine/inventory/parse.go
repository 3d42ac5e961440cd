package inventory

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	all        = "all"
	blanks     = " \t\r\n"
	maxDepth   = 64
	maxNames   = 1_000_000 // in all the words of a range, exclusions too
	maxNameLen = 255
)

type (
	expr         any // a *condition, or one of the four below
	union        struct{ include, exclude []expr }
	intersection []expr
	matcher      func(name string) bool
	word         struct {
		text    string
		pattern pattern
	}
)

// rangeUse says what a range is for.
type rangeUse struct {
	declaring bool
	// lasting is set if it shapes the inventory.
	lasting bool
	// readFile, if set, allows ^file.
	readFile func(name string) ([]byte, error)
}

type parser struct {
	inv *Inventory
	rangeUse
	source string
	text   string // source without its quotes, which xCAT ignores
	pos    int
	names  uint64
}

// parse checks a range and its size without expanding it.
func (inv *Inventory) parse(source string, use rangeUse) (expr, error) {
	return (&parser{inv: inv, rangeUse: use, source: source}).whole()
}

func (p *parser) whole() (expr, error) {
	p.text = strings.ReplaceAll(strings.ReplaceAll(p.source, `"`, ""), "'", "")
	tree, err := p.union(0)
	if err == nil && p.pos < len(p.text) {
		return nil, p.unexpected(p.pos)
	}
	return tree, err
}

func (p *parser) union(depth int) (expr, error) {
	u := &union{}
	for more := true; more; more = p.accept(',') {
		terms := &u.include
		if p.accept('-') {
			terms = &u.exclude
		}
		var operands intersection
		for more := true; more; more = p.accept('@') {
			operand, err := p.operand(depth)
			if err != nil {
				return nil, err
			}
			operands = append(operands, operand)
		}
		*terms = append(*terms, operands)
	}
	return u, nil
}

func (p *parser) operand(depth int) (expr, error) {
	switch {
	case p.accept('/'):
		return p.regexp()
	case p.accept('^'):
		return p.file()
	case !p.accept('('):
		if _, operator, rest := cutCondition(p.text[p.pos:]); operator != "" {
			return p.condition(operator, rest)
		}
		return p.word()
	case depth == maxDepth:
		return nil, p.errorf(p.pos-1, "parentheses are nested more than %d deep", maxDepth)
	}
	open := p.pos - 1
	inner, err := p.union(depth + 1)
	switch {
	case err != nil || p.accept(')'):
		return inner, err
	case p.pos == len(p.text):
		return nil, p.errorf(open, `"(" is not closed`)
	}
	return nil, p.unexpected(p.pos)
}

func (p *parser) regexp() (expr, error) {
	start := p.pos
	p.pos += regexpLen(p.text[start:])
	// No name holds a slash, so a closing one can only be meant as a delimiter.
	source := strings.TrimSuffix(strings.TrimRight(p.text[start:p.pos], blanks), "/")
	if source == "" {
		return nil, p.errorf(start, `expected a regular expression after "/"`)
	}
	// Compiled bare first, so that a message shows only what was written.
	re, err := regexp.Compile(source)
	if err == nil {
		re, err = regexp.Compile("^(?:" + source + ")$")
	}
	if err != nil {
		return nil, p.errorf(start, "%w", err)
	}
	return matcher(re.MatchString), nil
}

// regexpLen finds the first ",", "@" or ")" that is not the expression's own.
func regexpLen(s string) int {
	depth, class := 0, 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case c == '[' && (class == 0 || strings.HasPrefix(s[i:], "[:")):
			class++
		case class > 0:
			if c == ']' {
				class--
			}
		case depth == 0 && (c == ',' || c == '@' || c == ')'):
			return i
		case c == '(' || c == '{':
			depth++
		case depth > 0 && (c == ')' || c == '}'):
			depth--
		}
	}
	return len(s)
}

// accept skips blanks, and then c if it is next.
func (p *parser) accept(c byte) bool {
	p.pos = len(p.text) - len(strings.TrimLeft(p.text[p.pos:], blanks))
	if p.pos == len(p.text) || p.text[p.pos] != c {
		return false
	}
	p.pos++
	return true
}

func (p *parser) unexpected(pos int) error {
	c, _ := utf8.DecodeRuneInString(p.text[pos:])
	switch {
	case c == '*' || c == '?':
		return p.errorf(pos, `unexpected %q: match names with a regular expression, such as "/web.*"`, string(c))
	case pos > 0 && isNameRune(c) && strings.IndexByte(blanks, p.text[pos-1]) >= 0:
		return p.errorf(pos, "unexpected %q: separate terms with commas", string(c))
	}
	return p.errorf(pos, "unexpected %q", string(c))
}

// errorf takes an offset in text and reports the column in source.
func (p *parser) errorf(pos int, format string, args ...any) error {
	for i := 0; i <= pos && i < len(p.source); i++ {
		if p.source[i] == '"' || p.source[i] == '\'' {
			pos++
		}
	}
	column := utf8.RuneCountInString(p.source[:pos]) + 1
	return fmt.Errorf("node range %s, column %d: %w", quote(p.source), column, fmt.Errorf(format, args...))
}
