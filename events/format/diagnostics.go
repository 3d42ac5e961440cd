package format

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/converge/converge/events"
)

const (
	maxSourceLines = 20
	// maxSourceWidth is how many characters of a source line are shown.
	maxSourceWidth = 160
)

// WriteDiagnostics writes each diagnostic with its place, source and detail,
// and a blank line after it.
func WriteDiagnostics(w io.Writer, diagnostics []events.Diagnostic, opts Options) error {
	p := page{palette: newPalette(opts)}
	for _, d := range diagnostics {
		p.diagnostic(0, d, "error: ")
		p.blankLine()
	}
	_, err := w.Write(p.out)
	return err
}

// diagnostic writes d. Unless it is a warning, label goes before its summary.
func (p *page) diagnostic(level int, d events.Diagnostic, label string) {
	tone := p.alarm
	if d.Warning {
		tone, label = p.yellow, "warning: "
	}
	p.begin(level)
	if d.File != "" {
		place := d.Position()
		if d.Line > 0 && d.Column > 0 {
			place += ":" + strconv.Itoa(d.Column)
		}
		p.write(p.bold, place+": ")
	}
	p.write(tone, label+d.Summary)
	p.source(level+1, d.Excerpt, tone)
	if d.Detail != "" {
		p.paragraph(level+1, p.plain, "", d.Detail)
	}
	p.end()
}

// source writes numbered lines, and a marker under the place if it has a column.
func (p *page) source(level int, x events.Excerpt, marker style) {
	if p.end(); len(x.Source) == 0 {
		return
	}
	p.out = append(p.out, p.listing.on...)
	shown := x.Source[:min(len(x.Source), maxSourceLines)]
	digits := len(strconv.Itoa(x.Line + len(shown) - 1))
	gutter := func(number string) {
		p.begin(level)
		p.write(p.faint, fmt.Sprintf("%*s |", digits, number))
	}
	for i, line := range shown {
		column := 0
		if i == 0 {
			column = x.Column
		}
		before, marked, after := window(strings.TrimSuffix(line, "\r"), column, x.Width)
		gutter(strconv.Itoa(x.Line + i))
		if text := before + marked + after; text != "" {
			p.write(p.plain, " "+text)
		}
		if column > 0 {
			gutter("")
			p.write(p.plain, " "+blanked(before))
			p.write(marker, strings.Repeat("^", max(len(blanked(marked)), 1)))
		}
	}
	if more := len(x.Source) - len(shown); more > 0 {
		gutter("")
		p.write(p.faint, " ... "+counted(more, "more line"))
	}
	p.end()
	p.out = append(p.out, p.listing.off...)
}

// window splits a line around the count characters from column on, or all of
// them if count is 0. It cuts a long line down to the part around column.
func window(line string, column, count int) (before, marked, after string) {
	characters := strings.Split(line, "")
	start := min(max(column-1, 0), len(characters))
	first := 0
	if len(characters) > maxSourceWidth && start > maxSourceWidth/2 {
		first, before = start-maxSourceWidth/2, "..."
	}
	last := min(first+maxSourceWidth, len(characters))
	if last < len(characters) {
		after = "..."
	}
	end := last
	if count > 0 {
		end = start + min(count, last-start)
	}
	join := func(from, to int) string { return strings.Join(characters[from:to], "") }
	return before + join(first, start), join(start, end), join(end, last) + after
}

// blanked returns white space that is as wide on a terminal as text.
func blanked(text string) string {
	var out strings.Builder
	for _, r := range printableLine(text) {
		switch kind := width.LookupRune(r).Kind(); {
		case r == '\t':
			out.WriteByte('\t')
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			out.WriteString("  ")
		default:
			out.WriteByte(' ')
		}
	}
	return out.String()
}
