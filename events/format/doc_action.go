package format

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/converge/converge/events"
)

const (
	maxCauses = 3
	// slowSeconds is how long an action must take for its time to be shown.
	slowSeconds = 5
)

// actionStart leaves its line open, for a short outcome to follow on it.
func (d *doc) actionStart(e *events.Event) {
	if e.Depth == 0 && e.Recipe != "" && e.Recipe != d.recipe {
		d.recipe = e.Recipe
		d.blankLine()
		d.line(0, d.bold, "Recipe: "+e.Recipe)
	}
	d.converging, d.level, d.progress = true, e.Depth+1, 0
	d.begin(d.level)
	d.write(d.plain, "* ")
	d.write(d.plain, e.Resource)
	d.write(d.plain, " action ")
	d.write(d.plain, e.Action)

	causes := e.Causes
	if len(causes) > maxCauses+1 {
		causes = causes[:maxCauses]
	}
	for _, cause := range causes {
		when := cause.Timing
		if cause.Replayed {
			when += ", left from an earlier run"
		}
		d.line(d.level+1, d.cyan, fmt.Sprintf("notified by %s (%s)", cause.Resource, when))
	}
	if more := len(e.Causes) - len(causes); more > 0 {
		d.line(d.level+1, d.cyan, fmt.Sprintf("and by %d more", more))
	}
}

func (d *doc) actionEnd(e *events.Event) {
	switch {
	case e.Kind == events.ResourceFailed:
		d.failure(e)
	case e.Kind == events.ResourceUpdated:
		d.changes(e.Changes)
		if e.Unknown != "" {
			d.remark(d.level+1, d.yellow, "- unknown: ", e.Unknown)
		}
	case e.Kind == events.ResourceSkipped && e.Reason != "":
		d.outcome("(skipped due to " + e.Reason + ")")
	case e.Kind == events.ResourceSkipped:
		d.outcome("(skipped)")
	case d.last == events.ResourceUpToDate || d.last == events.ResourceSkipped || d.last == events.Log:
		// The inner resources or the message have said it all.
	default:
		d.outcome("(up to date)")
	}
	for _, assumption := range e.Assumptions {
		d.remark(d.level+1, d.yellow, "assumption: ", assumption)
	}
	if e.Seconds >= slowSeconds && len(e.Changes) > 0 {
		d.line(d.level+1, d.faint, "took "+duration(e.Seconds))
	}
	d.end()
	d.level = max(d.level-1, 0)
}

// outcome goes on the action's own line, unless something came between.
func (d *doc) outcome(text string) {
	if d.midLine && d.last == events.ResourceActionStart {
		d.write(d.plain, " ")
	} else {
		d.begin(d.level + 1)
	}
	d.write(d.faint, text)
}

func (d *doc) changes(changes []events.Change) {
	for _, change := range changes {
		summary := change.Summary
		if d.whyRun {
			summary = "would " + summary
		}
		d.paragraph(d.level+1, d.green, "- ", summary)
		if change.Opaque && d.whyRun {
			d.opaque++
			d.write(d.yellow, " "+opaqueMark)
		}
		for _, note := range change.Notes {
			d.paragraph(d.level+2, d.faint, "", note)
		}
		if change.Diff != "" {
			d.diff(d.level+2, change.Diff)
		}
	}
}

func (p *page) diff(level int, diff string) {
	// Within a hunk, "--- x" is the removal of "-- x", not a header.
	inHunk := false
	for _, line := range splitLines(diff) {
		tone := p.plain
		switch {
		case strings.HasPrefix(line, "@@"):
			tone, inHunk = p.cyan, true
		case !inHunk || strings.HasPrefix(line, `\`):
			tone = p.faint
		case strings.HasPrefix(line, "+"):
			tone = p.green
		case strings.HasPrefix(line, "-"):
			tone = p.red
		}
		p.line(level, tone, line)
	}
}

func (d *doc) retrying(e *events.Event) {
	d.progress = 0
	d.remark(d.level+1, d.yellow, "failed: ", e.Error)
	if e.Output != "" {
		d.quote(d.level+2, e.Output)
	}
	d.remark(d.level+1, d.yellow, "", cmp.Or(e.Message, "retrying"))
}

func (d *doc) failure(e *events.Event) {
	d.changes(e.Changes)
	tone, label := d.alarm, "FAILED: "
	if e.Ignored {
		tone, label = d.yellow, "failed (ignored): "
	}
	d.failureShown = d.failureShown || !e.Ignored
	cause := e.Error
	// A custom resource passes on the cause that was just shown.
	if len(e.Diagnostics) > 0 || (e.Declaration == nil && d.last == events.ResourceFailed) {
		cause, _, _ = strings.Cut(cause, "\n")
	}
	d.remark(d.level+1, tone, label, cause)
	if e.Output != "" {
		d.quote(d.level+2, e.Output)
	}
	for _, diagnostic := range e.Diagnostics {
		d.shown[diagnostic.String()] = true
		d.diagnostic(d.level+2, diagnostic, "")
	}
	if e.Declaration != nil && e.Declaration.File != "" {
		declaration := *e.Declaration
		declaration.Column = 0
		d.line(d.level+1, d.plain, "declared at "+declaration.Position())
		if !e.Ignored {
			d.source(d.level+2, declaration, d.plain)
		}
	}
}
