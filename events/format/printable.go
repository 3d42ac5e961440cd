package format

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns text with everything that a terminal would act on or hide
// written as a Go escape: control characters, direction overrides, zero-width
// characters and invalid UTF-8. Newlines and tabs are kept.
func Printable(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printableLine(line)
	}
	return strings.Join(lines, "\n")
}

// printableLine is [Printable] for text that must stay on one line.
func printableLine(text string) string {
	i := 0
	for i < len(text) && ' ' <= text[i] && text[i] <= '~' {
		i++
	}
	if i == len(text) {
		return text
	}
	out := []byte(text[:i])
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		character := text[i : i+size]
		if invalid := r == utf8.RuneError && size == 1; invalid || (r != '\t' && !unicode.IsGraphic(r)) {
			quoted := strconv.Quote(character)
			character = quoted[1 : len(quoted)-1]
		}
		out = append(out, character...)
		i += size
	}
	return string(out)
}
