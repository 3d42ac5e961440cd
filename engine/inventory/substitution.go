package inventory

import (
	"errors"
	"regexp"
	"strings"
)

// A substitution is a regex attribute: /pattern/text/, |pattern|text| or |text|.
type substitution struct {
	// pattern is nil if the numbers in the name are the captures.
	pattern *regexp.Regexp
	parts   []formula
}

func isSubstitution(text string) bool {
	return len(text) > 2 && text[0] == text[len(text)-1] && (text[0] == '|' || text[0] == '/' && strings.Count(text, "/") == 3)
}

func parseSubstitution(text string) (_ *substitution, err error) {
	s := &substitution{}
	pattern, replacement, both := strings.Cut(text[1:len(text)-1], text[:1])
	if !both {
		replacement = pattern
	} else if s.pattern, err = regexp.Compile(pattern); err != nil {
		return nil, err
	}
	if text[0] == '/' {
		s.parts = []formula{constant(replacement)}
	} else {
		s.parts, err = parseReplacement(replacement)
	}
	return s, err
}

// apply replaces the first match in a node's name.
func (s *substitution) apply(node string) (string, error) {
	captures, start, end := s.match(node)
	if captures == nil {
		return node, nil
	}
	text := append(make([]byte, 0, 64), node[:start]...)
	for _, part := range s.parts {
		value, err := part(captures)
		if err != nil {
			return "", err
		}
		text = append(text, value...)
	}
	return string(append(text, node[end:]...)), nil
}

// match returns $1 and on, from index 1, or nil.
func (s *substitution) match(node string) (captures []string, start, end int) {
	if s.pattern == nil {
		captures = []string{node}
		for number := range strings.FieldsFuncSeq(node, func(c rune) bool { return c < '0' || c > '9' }) {
			captures = append(captures, strings.TrimLeft(number[:len(number)-1], "0")+number[len(number)-1:])
		}
		return captures, 0, len(node)
	}
	spans := s.pattern.FindStringSubmatchIndex(node)
	if spans == nil {
		return nil, 0, 0
	}
	captures = make([]string, len(spans)/2)
	for i := range captures {
		if spans[2*i] >= 0 {
			captures[i] = node[spans[2*i]:spans[2*i+1]]
		}
	}
	return captures, spans[0], spans[1]
}

// substitute applies the regex attributes in a cell's text to a node's name.
// Without a node, it only parses them.
func (inv *Inventory) substitute(t *Table, line, place int, text, node string) (value string, err error) {
	switch column := t.Columns[place]; {
	case text == "" || column == "comments":
		return text, nil
	case isSubstitution(text):
		value, err = inv.substituteWhole(text, node)
	case column == "nicips":
		value, err = inv.substitutePerNIC(text, node)
	default:
		return text, nil
	}
	switch column := t.Columns[place]; {
	case err == nil:
		return value, nil
	case IsSecret(column):
		return "", t.errorf(line, "the column %s has the form of a regex attribute, and is not a valid one", column)
	case node == "":
		return "", t.errorf(line, "the regex attribute in the column %s: %w", column, err)
	default:
		return "", t.errorf(line, "the regex attribute in the column %s, for %s: %w", column, node, err)
	}
}

func (inv *Inventory) substituteWhole(text, node string) (string, error) {
	parsed, known := inv.substitutions.Load(text)
	if !known {
		s, err := parseSubstitution(text)
		if err != nil {
			return "", err
		}
		parsed, _ = inv.substitutions.LoadOrStore(text, s)
	}
	if node == "" {
		return "", nil
	}
	return parsed.(*substitution).apply(node)
}

// substitutePerNIC reads a list such as eth0!10.0.0.1,ib0!|10.1.0.($1)|.
func (inv *Inventory) substitutePerNIC(text, node string) (string, error) {
	before, rest, found := strings.Cut(text, "!|")
	if !found {
		return text, nil
	}
	end := strings.Index(rest+",", "|,")
	if end < 1 {
		return "", errors.New(`"|" is not closed`)
	}
	address, err := inv.substituteWhole("|"+rest[:end+1], node)
	if err != nil {
		return "", err
	}
	after, err := inv.substitutePerNIC(rest[end+1:], node)
	return before + "!" + address + after, err
}

// checkSubstitutions finds the malformed regex attributes of a table, whether
// or not a node inherits them.
func (inv *Inventory) checkSubstitutions(t *Table) (errs []*TableError) {
	if !t.PerNode() {
		return nil
	}
	for _, r := range t.rows {
		for place, cell := range r.cells {
			if _, err := inv.substitute(t, r.line, place, cell, ""); err != nil && !strings.HasSuffix(cell, nextRecord) {
				mistake, _ := errors.AsType[*TableError](err)
				errs = append(errs, mistake)
			}
		}
	}
	return errs
}
