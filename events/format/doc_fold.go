package format

import (
	"fmt"

	"github.com/converge/converge/events"
)

// fold keeps the actions of a large run off the page until they prove to matter.
type fold struct {
	// declared and started are the two measures of the run's size.
	declared, started int
	// held is the open actions that are not shown yet, outermost first.
	held []heldAction
	// quiet counts what was left out since the last line or held action.
	quiet quietCount
}

func (f *fold) size() int { return max(f.declared, f.started) }

type heldAction struct {
	start events.Event
	// before is what was left out just before it.
	before quietCount
}

type quietCount struct{ upToDate, skipped int }

func (q *quietCount) add(skipped bool) {
	if skipped {
		q.skipped++
	} else {
		q.upToDate++
	}
}

func (q quietCount) String() string {
	switch {
	case q.skipped == 0:
		return fmt.Sprintf("%d up to date", q.upToDate)
	case q.upToDate == 0:
		return fmt.Sprintf("%d skipped", q.skipped)
	}
	return fmt.Sprintf("%d up to date, %d skipped", q.upToDate, q.skipped)
}

// folds takes e, unless it must be shown now.
func (d *doc) folds(e *events.Event) bool {
	f := &d.fold
	switch e.Kind {
	case events.ConvergeStart:
		f.declared = e.Total
	case events.ResourceActionStart:
		if f.started++; f.size() > d.large && len(e.Causes) == 0 {
			f.held, f.quiet = append(f.held, heldAction{*e, f.quiet}), quietCount{}
			return true
		}
	case events.ResourceUpToDate, events.ResourceSkipped:
		if len(f.held) > 0 && len(e.Assumptions) == 0 {
			f.drop(e.Kind == events.ResourceSkipped)
			return true
		}
	case events.ResourceUpdateProgress:
		return true
	case events.Log:
		return e.Level == "debug"
	}
	return false
}

// drop counts the innermost held action among those left out.
func (f *fold) drop(skipped bool) {
	before := f.held[len(f.held)-1].before
	f.held = f.held[:len(f.held)-1]
	f.quiet = quietCount{f.quiet.upToDate + before.upToDate, f.quiet.skipped + before.skipped}
	f.quiet.add(skipped)
}

// unfold brings the page up to the present, for a line to be added.
func (d *doc) unfold() {
	d.eraseStatus()
	f := &d.fold
	for i := range f.held {
		d.leftOut(f.held[i].before)
		d.show(&f.held[i].start)
	}
	d.leftOut(f.quiet)
	f.held, f.quiet = f.held[:0], quietCount{}
}

func (d *doc) leftOut(count quietCount) {
	if count != (quietCount{}) {
		d.line(d.level+1, d.faint, "... "+count.String())
		d.last = events.ResourceUpToDate
	}
}
