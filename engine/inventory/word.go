package inventory

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// word parses a plain name or one of the forms that generate names.
func (p *parser) word() (expr, error) {
	start := p.pos
	pat, err := p.brackets()
	if err != nil {
		return nil, err
	}
	text := p.text[start:p.pos]
	next := p.text[p.pos:]
	switch sign := strings.IndexAny(text, ":+"); {
	case next != "" && !strings.ContainsAny(next[:1], ",@)"+blanks):
		return nil, p.unexpected(p.pos)
	case text == "":
		return nil, p.errorf(start, "expected a node, a group or a range")
	case text[0] == '-':
		return nil, p.errorf(start, `"-" excludes only at the start of a term`)
	case text[len(text)-1] == '-':
		return nil, p.errorf(p.pos-1, `expected the end of the range after "-"`)
	case !strings.Contains(text, "["):
		if pat, err = p.sequence(text); err != nil {
			return nil, p.errorf(start+max(sign, 0), "%w", err)
		}
	}

	count, longest := pat.size()
	if longest > maxNameLen {
		return nil, p.errorf(start, "a name is longer than %d bytes", maxNameLen)
	}
	if p.names += count; p.names > maxNames {
		return nil, p.errorf(start, "the range has more than %d names", maxNames)
	}
	return &word{text: text, pattern: pat}, nil
}

// brackets consumes a word and returns its literal parts and bracket lists.
func (p *parser) brackets() (pattern, error) {
	var pat pattern
	sign := -1
	for {
		start := p.pos
		for p.pos < len(p.text) {
			c, size := utf8.DecodeRuneInString(p.text[p.pos:])
			if c == ':' || c == '+' {
				sign = p.pos
			} else if !isNameRune(c) {
				break
			}
			p.pos += size
		}
		pat = append(pat, literal(p.text[start:p.pos]))
		if !strings.HasPrefix(p.text[p.pos:], "[") {
			if sign >= 0 && len(pat) > 1 {
				return nil, p.errorf(sign, "%q cannot follow or precede brackets", p.text[sign:sign+1])
			}
			return pat, nil
		}

		list, _, closed := strings.Cut(p.text[p.pos+1:], "]")
		if !closed {
			return nil, p.errorf(p.pos, `"[" is not closed`)
		}
		p.pos++
		var choices []choice
		for item := range strings.SplitSeq(list, ",") {
			c, err := p.item(strings.Trim(item, blanks))
			if err != nil {
				return nil, p.errorf(p.pos+len(item)-len(strings.TrimLeft(item, blanks)), "%w", err)
			}
			choices = append(choices, c)
			p.pos += len(item) + 1
		}
		pat = append(pat, choices)
	}
}

func (p *parser) item(text string) (choice, error) {
	i := strings.IndexAny(text, "-:")
	switch {
	case i < 0 && validName(text):
		return choice{text: text}, nil
	case i >= 0 && isNumber(text[:i]) && isNumber(text[i+1:]):
		return p.span(text[:i], text[i+1:])
	}
	return choice{}, errors.New("expected a number, a word or a range of numbers such as 1-9, not " + quote(text))
}

// sequence reads name+N, a:b and a-b. Anything else is a plain name.
func (p *parser) sequence(text string) (pattern, error) {
	if name, n, ok := strings.Cut(text, "+"); ok {
		end := strings.LastIndexAny(name, digits) + 1
		if end == 0 || !validName(name) || !isNumber(n) {
			return nil, errors.New(`"+" goes between a name with a number in it and a count, as in web1+3`)
		}
		prefix := strings.TrimRight(name[:end], digits)
		c, err := numbers(name[len(prefix):end], n)
		c.last += c.first
		return pattern{literal(prefix), {c}, literal(name[end:])}, err
	}

	left, right, colon := strings.Cut(text, ":")
	if !colon {
		left, right = cutMiddleHyphen(text)
	}
	start, leftEnd, rightEnd, ok := differingNumber(left, right)
	switch {
	case ok && validName(left):
		c, err := p.span(left[start:leftEnd], right[start:rightEnd])
		return pattern{literal(left[:start]), {c}, literal(left[leftEnd:])}, err
	case !colon:
		return pattern{literal(text)}, nil
	case left == right && validName(left):
		return pattern{literal(left)}, nil
	}
	return nil, errors.New(`the sides of ":" must differ in exactly one number, as in web1:web9`)
}

// span is first to last. Backwards, it selects nothing, as in xCAT; in a
// declaration that would drop a block's nodes without a word.
func (p *parser) span(first, last string) (choice, error) {
	c, err := numbers(first, last)
	if err == nil && p.declaring && c.last < c.first {
		err = errors.New("the range runs backwards, from " + quote(first) + " to " + quote(last))
	}
	return c, err
}

// numbers keeps to 63 bits, so that the sum of two cannot overflow.
func numbers(first, last string) (choice, error) {
	a, errA := strconv.ParseUint(first, 10, 63)
	b, errB := strconv.ParseUint(last, 10, 63)
	if errA != nil || errB != nil {
		return choice{}, errors.New("a number is too large")
	}
	return choice{first: a, last: b, width: len(first)}, nil
}
