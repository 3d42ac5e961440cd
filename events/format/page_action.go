package format

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/internal/record"
)

const (
	maxCauses  = 3
	opaqueMark = "(opaque)"
	// noteWidth is where a list in a note is wrapped.
	noteWidth = 100
)

// title leaves its line open, for a short outcome to follow on it.
func (p *page) title(level int, resource, action string) {
	p.begin(level)
	p.write(p.plain, "* ")
	p.write(p.plain, resource)
	p.write(p.plain, " action ")
	p.write(p.plain, action)
}

// causes names every sender of a notification in a why-run, and else a few.
func (p *page) causes(level int, causes []events.Cause) {
	shown := causes
	if len(causes) > maxCauses+1 && !p.whyRun {
		shown = causes[:maxCauses]
	}
	for _, cause := range shown {
		p.line(level, p.cyan, fmt.Sprintf("notified by %s (%s)", cause.Resource, timing(cause)))
	}
	if more := len(causes) - len(shown); more > 0 {
		p.line(level, p.cyan, fmt.Sprintf("and by %d more", more))
	}
}

func timing(cause events.Cause) string {
	if cause.Replayed {
		return cause.Timing + ", left from an earlier run"
	}
	return cause.Timing
}

// message writes a log message, a warning, a retry or a line of live output.
func (p *page) message(level int, e *events.Event) {
	switch {
	case e.Kind == events.ResourceOutput:
		p.quote(level, e.Message)
	case e.Kind == record.Omission:
		p.line(level, p.faint, "... "+e.Message+"; -F json has them all")
	case e.Kind == events.ResourceRetrying:
		p.remark(level, p.yellow, "failed: ", e.Error)
		if e.Output != "" {
			p.quote(level+1, e.Output)
		}
		p.remark(level, p.yellow, "", cmp.Or(e.Message, "retrying"))
	case e.Kind == events.Warning && len(e.Diagnostics) == 0:
		p.remark(level, p.yellow, "warning: ", e.Message)
	case e.Kind == events.Warning:
		for _, diagnostic := range e.Diagnostics {
			diagnostic.Warning = true
			p.diagnostic(level, diagnostic, "")
		}
	case e.Level == "debug":
	case e.Level == "" || e.Level == "info":
		p.remark(level, p.plain, "[info] ", e.Message)
	case e.Level == "warn":
		p.remark(level, p.yellow, "[warn] ", e.Message)
	default:
		p.remark(level, p.red, "["+e.Level+"] ", e.Message)
	}
}

// messages writes those of a record, after saying how many it dropped.
func (p *page) messages(level int, kept []events.Event, dropped int) {
	if dropped > 0 {
		p.line(level, p.faint, "... "+counted(dropped, "earlier line"))
	}
	for i := range kept {
		p.message(level, &kept[i])
	}
}

func (p *page) wording(change events.Change) string {
	if p.whyRun {
		return "would " + change.Summary
	}
	return change.Summary
}

// changeSummary leaves its line open.
func (p *page) changeSummary(level int, change events.Change) {
	p.paragraph(level, p.green, "- ", p.wording(change))
	if change.Opaque && p.whyRun {
		p.write(p.yellow, " "+opaqueMark)
	}
}

func (p *page) changes(level int, changes []events.Change) {
	for _, change := range changes {
		p.changeSummary(level, change)
		for _, note := range change.Notes {
			p.paragraph(level+1, p.faint, "", wrapList(note))
		}
		if change.Diff != "" {
			p.diff(level+1, change.Diff)
		}
		p.end()
	}
}

// wrapList breaks a long note after its commas, which keeps each item whole.
func wrapList(note string) string {
	if len(note) <= noteWidth*3/2 {
		return note
	}
	var lines []string
	line := ""
	for item := range strings.SplitAfterSeq(note, ", ") {
		if line != "" && len(line)+len(item) > noteWidth {
			lines, line = append(lines, strings.TrimSuffix(line, " ")), "  "
		}
		line += item
	}
	return strings.Join(append(lines, line), "\n")
}

// doubts writes what a why-run does not know about the outcome e.
func (p *page) doubts(level int, e *events.Event) {
	if e.Unknown != "" {
		p.remark(level, p.yellow, "- unknown: ", e.Unknown)
	}
	for _, assumption := range e.Assumptions {
		p.remark(level, p.yellow, "assumption: ", assumption)
	}
}

// failure writes the cause and the place. With brief, the cause is on the page
// already.
func (p *page) failure(level int, e *events.Event, brief bool) {
	tone, label := p.alarm, "FAILED: "
	if e.Ignored {
		tone, label = p.yellow, "failed (ignored): "
	}
	cause := e.Error
	if brief || len(e.Diagnostics) > 0 {
		cause = firstLine(cause)
	}
	p.remark(level, tone, label, cause)
	if e.Output != "" {
		p.quote(level+1, e.Output)
	}
	for _, diagnostic := range e.Diagnostics {
		p.diagnostic(level+1, diagnostic, "")
	}
	if e.Declaration != nil && e.Declaration.File != "" {
		declaration := *e.Declaration
		declaration.Column = 0
		p.line(level, p.plain, "declared at "+declaration.Position())
		if !e.Ignored {
			p.source(level+1, declaration, p.plain)
		}
	}
}

// story writes why a ran, what it said and what it changed.
func (p *page) story(level int, a *record.Action) {
	p.causes(level, a.Causes)
	p.messages(level, a.Remarks, a.Dropped)
	p.changes(level, a.Changes())
}

// ending writes what the closing event of a says, besides its changes.
func (p *page) ending(level int, a *record.Action) {
	if a.Outcome == record.Failed || a.Outcome == record.Ignored {
		p.failure(level, a.End, a.HasInner && a.End.Declaration == nil)
	}
	if a.End != nil {
		p.doubts(level, a.End)
	}
}

func skipped(reason string) string {
	if reason == "" {
		return "skipped"
	}
	return "skipped due to " + reason
}
