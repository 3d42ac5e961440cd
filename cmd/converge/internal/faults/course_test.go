package faults

import (
	"fmt"
	"slices"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/events"
)

// course is a run as the starts and ends of its actions.
type course []moment

type moment struct {
	// line has all that why-run and the real run must agree on.
	line string
	*action
	starts bool
}

type action struct {
	start, end events.Event
	outer      *action
}

func newCourse(run resourcetest.Result) (c course) {
	var open *action
	for _, e := range run.Events {
		switch e.Kind {
		case events.ResourceActionStart:
			open = &action{start: e, outer: open}
			c = append(c, moment{fmt.Sprint("start ", e.Resource, " ", e.Action, " ", e.Causes), open, true})
		case events.ResourceUpdated, events.ResourceUpToDate, events.ResourceSkipped, events.ResourceFailed:
			line := fmt.Sprint(e.Kind, " ", e.Resource)
			for _, change := range e.Changes {
				line += "; " + change.Summary + change.Diff
			}
			open.end = e
			c, open = append(c, moment{line, open, false}), open.outer
		}
	}
	return append(c, moment{fmt.Sprint("succeeded: ", run.Err == nil), &action{}, false})
}

func (c course) lines() (lines []string) {
	for _, m := range c {
		lines = append(lines, m.line)
	}
	return lines
}

// leaves returns the first moment at which the real run left a prediction, or -1.
func (c course) leaves(actual course) int {
	for i, m := range c {
		// Nobody can know that a command will fail. Those that do notify nothing.
		failedCommand := !m.starts && actual[i].end.Ignored && slices.ContainsFunc(m.end.Changes, isOpaque)
		if m.line != actual[i].line && !failedCommand {
			return i
		}
	}
	return -1
}

// disclosed reports whether why-run gave notice of the first place where the real
// run left its prediction. All that follows may follow from that.
func (s *site) disclosed(predicted, actual course, at int, kind style) bool {
	for a := predicted[at].action; a != nil; a = a.outer {
		// An assumption excuses only what really is out of sight.
		if s.hedges(a) || a.end.Assumptions != nil && actual[at].end.Kind == events.ResourceFailed {
			return true
		}
	}
	// What is sent before an action shows ahead of that action's own notice.
	var notifiers []*declaration
	for _, m := range []moment{predicted[at], actual[at]} {
		if m.starts && m.start.Causes != nil && m.start.Causes[0].Timing == "before" {
			notifiers = append(notifiers, s.find(m.start.Causes[0].Resource))
		}
	}
	for i := 0; i < len(notifiers); i++ {
		if slices.ContainsFunc(predicted[at:], func(m moment) bool { return s.hedges(m.action) && s.find(m.end.Resource).within(notifiers[i]) }) {
			return true
		}
		for _, e := range s.edges {
			if e.to == notifiers[i] && e.timing == "before" && !slices.Contains(notifiers, e.from) {
				notifiers = append(notifiers, e.from)
			}
		}
	}
	// An unknown outcome on a shared path leaves that path unknown too.
	return kind.tangled && slices.ContainsFunc(predicted[:at], func(m moment) bool { return !m.starts && m.end.Unknown != "" })
}

func isOpaque(change events.Change) bool { return change.Opaque }

func (s *site) hedges(a *action) bool {
	return a.end.Unknown != "" || a.end.Assumptions != nil && s.find(a.end.Resource).blind
}

func (s *site) find(address string) *declaration {
	return s.all[slices.IndexFunc(s.all, func(d *declaration) bool { return d.address() == address })]
}
