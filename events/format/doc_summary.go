package format

import (
	"fmt"
	"strings"
	"time"

	"github.com/converge/converge/events"
)

const (
	opaqueMark = "(opaque)"
	// maxRepeatedLines limits an error whose details are already on the page.
	maxRepeatedLines = 5
)

func (d *doc) summary(e *events.Event) {
	d.whyRun = d.whyRun || e.WhyRun
	if d.last != "" {
		d.blankLine()
	}
	for _, diagnostic := range e.Diagnostics {
		diagnostic.Warning = diagnostic.Warning || e.Kind == events.RunCompleted
		if !d.shown[diagnostic.String()] {
			d.diagnostic(0, diagnostic, "error: ")
			d.blankLine()
		}
	}

	run := "Run"
	if d.whyRun {
		run = "Why-run"
	}
	switch {
	case e.Kind == events.RunCompleted:
		d.line(0, d.bold, run+" complete in "+duration(e.Seconds)+": "+d.tally(e))
	case d.converging:
		d.line(0, d.alarm, run+" failed after "+duration(e.Seconds)+": "+d.tally(e))
	default:
		d.line(0, d.alarm, run+" failed before any resource ran.")
	}
	d.caveats(e)
	if e.Kind == events.RunFailed {
		d.finalError(e)
	}
}

func (d *doc) tally(e *events.Event) string {
	verb, failed := "updated", "failed"
	if d.whyRun {
		verb = "would be updated"
	}
	if e.Kind == events.RunCompleted {
		failed = "failed (ignored)"
	}
	parts := []string{fmt.Sprintf("%d/%d resources %s", e.Updated, e.Total, verb)}
	add := func(count int, what string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, what))
		}
	}
	add(e.Unpredictable, "unknown")
	add(e.Skipped, "skipped")
	add(e.Failed, failed)
	return strings.Join(parts, ", ")
}

func (d *doc) caveats(e *events.Event) {
	if e.Pending > 0 {
		d.line(0, d.yellow, counted(e.Pending, "notification")+" left for the next run; see `converge pending`.")
	}
	if d.whyRun {
		d.line(0, d.plain, "Nothing was changed.")
	}
	if d.opaque > 0 {
		d.line(0, d.yellow, "Later resources cannot see the effects of "+counted(d.opaque, "change")+" marked "+opaqueMark+".")
		d.line(0, d.yellow, "The rest of the prediction takes such changes to change nothing else.")
	}
}

func (d *doc) finalError(e *events.Event) {
	lines := splitLines(e.Error)
	if len(lines) > maxRepeatedLines && (d.failureShown || len(e.Diagnostics) > 0) {
		lines = append(lines[:maxRepeatedLines-1], "...")
	}
	d.remark(0, d.red, "Error: ", strings.Join(lines, "\n"))
}

// duration keeps about three significant digits.
func duration(seconds float64) string {
	unit := time.Millisecond
	if seconds >= 60 {
		unit = time.Second
	} else if seconds >= 1 {
		unit = time.Second / 10
	}
	return time.Duration(seconds * float64(time.Second)).Round(unit).String()
}
