package format

import (
	"html"
	"strconv"
	"strings"

	"github.com/fatih/color"
)

// style is the sequences that go around text. The zero style is plain.
type style struct{ on, off string }

type palette struct {
	plain, bold, faint, red, green, yellow, cyan, alarm style
	// listing goes around whole lines of source.
	listing style
}

func newPalette(opts Options) palette {
	if !opts.Color {
		return palette{}
	}
	// Asking for the sequences once keeps formatting out of the loop.
	styleOf := func(attributes ...color.Attribute) style {
		c := color.New(attributes...)
		c.EnableColor()
		on, off, _ := strings.Cut(c.Sprint("|"), "|")
		return style{on, off}
	}
	return palette{
		bold: styleOf(color.Bold), faint: styleOf(color.Faint),
		red: styleOf(color.FgRed), green: styleOf(color.FgGreen),
		yellow: styleOf(color.FgYellow), cyan: styleOf(color.FgCyan),
		alarm: styleOf(color.FgRed, color.Bold),
	}
}

// page gathers indented, coloured lines. All text passes through write, which
// makes it printable.
type page struct {
	palette
	out []byte
	// midLine says that the last line has no newline yet.
	midLine bool
	// lines counts those that were begun.
	lines int
	// markup says that the page is part of an HTML or XML document.
	markup bool
	// whyRun words changes as predictions.
	whyRun bool
	// cutDiffs leaves out the end of a long diff, except in a why-run.
	cutDiffs bool
}

// maxIndent keeps deep nesting on the screen.
const maxIndent = 32

// begin starts a line, indented by level steps.
func (p *page) begin(level int) {
	p.end()
	for range min(level, maxIndent) {
		p.out = append(p.out, "  "...)
	}
	p.midLine = true
	p.lines++
}

// end ends the line, if one is open.
func (p *page) end() {
	if p.midLine {
		p.out, p.midLine = append(p.out, '\n'), false
	}
}

func (p *page) blankLine() {
	p.begin(0)
	p.end()
}

// write adds text to the open line. A newline in it is escaped.
func (p *page) write(s style, text string) {
	if text == "" {
		return
	}
	if text = printableLine(text); p.markup {
		text = html.EscapeString(text)
	}
	p.out = append(append(append(p.out, s.on...), text...), s.off...)
}

func (p *page) line(level int, s style, text string) {
	p.begin(level)
	p.write(s, text)
	p.end()
}

// paragraph writes text after a label, with its later lines under the first.
// It leaves the last line open.
func (p *page) paragraph(level int, s style, label, text string) {
	for i, line := range splitLines(text) {
		if i == 1 {
			label = strings.Repeat(" ", len(label))
		}
		p.begin(level)
		p.write(s, label+line)
	}
}

// remark is a paragraph that nothing is added to.
func (p *page) remark(level int, s style, label, text string) {
	p.paragraph(level, s, label, text)
	p.end()
}

// quote writes what a command printed behind a bar, so that it cannot be taken
// for our own lines.
func (p *page) quote(level int, text string) {
	for _, line := range splitLines(text) {
		p.begin(level)
		p.write(p.faint, "|")
		if line != "" {
			p.write(p.plain, " "+line)
		}
	}
	p.end()
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func splitLines(text string) []string {
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// counted returns "1 line" or "2 lines".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
