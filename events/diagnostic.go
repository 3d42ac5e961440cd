package events

import "fmt"

// Diagnostic is a mistake in a site, or a warning about one.
type Diagnostic struct {
	Warning bool   `json:"warning,omitempty"`
	Summary string `json:"summary"`
	// Detail gives the cause and, where there is one, the fix.
	Detail string `json:"detail,omitempty"`
	// Excerpt has no File when the mistake is not in a file.
	Excerpt
}

// Excerpt is a place in a file and the text found there.
type Excerpt struct {
	File string `json:"file,omitempty"`
	// Line and Column count from 1; Column counts characters.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Width is how many characters of the first line are meant, or 0 for all.
	Width int `json:"width,omitempty"`
	// Source is the lines from Line on. It is empty if it could show a secret.
	Source []string `json:"source,omitempty"`
}

// Position returns "file:line", or as much of it as is known.
func (e Excerpt) Position() string {
	if e.Line == 0 {
		return e.File
	}
	return fmt.Sprintf("%s:%d", e.File, e.Line)
}

// String returns the diagnostic without its source.
func (d Diagnostic) String() string {
	text := d.Summary
	if d.File != "" {
		text = d.Position() + ": " + text
	}
	if d.Detail != "" {
		text += ": " + d.Detail
	}
	return text
}
