package inventory

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// file parses ^NAME: the union of the ranges on the lines of a file. A line ends
// at a blank or a colon, so that a command's output will do.
func (p *parser) file() (expr, error) {
	if p.readFile == nil {
		return nil, p.errorf(p.pos-1, "reading a range from a file (^file) is only for the command line")
	}
	start := p.pos
	p.pos += strings.IndexAny(p.text[start:]+",", ",@)")
	name := strings.Trim(p.text[start:p.pos], blanks)
	saved, err := p.readFile(name)
	if err != nil {
		return nil, p.errorf(start, "%w", err)
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), saved) // What it cannot decode fails below.
	lines, number := &union{}, 0
	for line := range strings.Lines(string(text)) {
		line, number = strings.TrimLeft(line, blanks), number+1
		if line = line[:strings.IndexAny(line+":", blanks+":")]; line == "" || line[0] == '#' || line[0] == '^' {
			continue
		}
		inner := &parser{inv: p.inv, source: line, names: p.names}
		tree, err := inner.whole()
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		lines.include, p.names = append(lines.include, tree), inner.names
	}
	return lines, nil
}
