package format

import (
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/converge/converge/events"
)

// jsonLines renders one JSON object a line.
type jsonLines struct{}

func newJSON(Options) renderer { return jsonLines{} }

func (jsonLines) render(out []byte, e *events.Event) []byte {
	start := len(out)
	out = e.AppendJSON(out)
	for i, c := range out[start:] {
		if c > '~' {
			out = appendEscaped(out[:start+i], string(out[start+i:]))
			break
		}
	}
	return append(out, '\n')
}

func (jsonLines) finish(out []byte) []byte { return out }

// appendEscaped escapes the characters that JSON allows in a string but a
// terminal acts on, such as C1 controls and direction overrides.
func appendEscaped(out []byte, text string) []byte {
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
