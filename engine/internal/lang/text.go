// Package lang parses and evaluates converge's HCL. It keeps HCL's parser and
// cty's values, and has its own evaluator: one that is lazy, tracks what
// depends on the host, and neither converts branches nor alters bytes.
package lang

import (
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/text/unicode/norm"
)

// cty normalises every string to NFC. To keep bytes as they are, those that it
// would alter travel as private-use characters, one for each byte.
const (
	escapeBase = 0x10FE00
	escapeLead = "\xf4\x8f" // how UTF-8 starts each of them
)

// String returns a value that [Text] turns back into exactly text.
func String(text string) cty.Value { return cty.StringVal(escape(text)) }

// Text returns the bytes of a known, unmarked string value.
func Text(value cty.Value) string { return Unescape(value.AsString()) }

func isASCII[T string | []byte](text T) bool {
	var seen byte
	for i := range len(text) {
		seen |= text[i]
	}
	return seen < utf8.RuneSelf
}

func isEscape(c rune) bool { return c >= escapeBase && c <= escapeBase+0xFF }

func escape(text string) string {
	if isASCII(text) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for rest := text; rest != ""; {
		segment := rest[:max(norm.NFC.NextBoundaryInString(rest, true), 1)]
		rest = rest[len(segment):]
		if isSafe(segment) {
			out.WriteString(segment)
			continue
		}
		for i := range len(segment) {
			if segment[i] < utf8.RuneSelf {
				out.WriteByte(segment[i])
			} else {
				out.WriteRune(escapeBase + rune(segment[i]))
			}
		}
	}
	return out.String()
}

// isSafe reports whether cty keeps a segment as it is, wherever it is put. One
// without a base character would join whatever comes before it.
func isSafe(segment string) bool {
	return isASCII(segment) || utf8.ValidString(segment) && norm.NFC.IsNormalString(segment) && !strings.ContainsFunc(segment, isEscape) &&
		norm.NFC.PropertiesString(segment).BoundaryBefore() && norm.NFC.NextBoundaryInString("a"+segment, true) == 1
}

// hide returns the escaped form of every byte of text.
func hide(text string) string {
	var out strings.Builder
	for i := range len(text) {
		out.WriteRune(escapeBase + rune(text[i]))
	}
	return out.String()
}

// Unescape is [Text] for a map key or a block label.
func Unescape(text string) string {
	if !strings.Contains(text, escapeLead) {
		return text
	}
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if isEscape(c) {
			out = append(out, byte(c-escapeBase))
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
