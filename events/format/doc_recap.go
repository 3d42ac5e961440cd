package format

import (
	"fmt"

	"github.com/converge/converge/events"
)

const maxRecapLines = 20

// recap is the actions to name again at the end of a long output.
type recap struct{ changed, failed shortList }

// shortList is the first few of count events.
type shortList struct {
	first []events.Event
	count int
}

func (l *shortList) add(e *events.Event) {
	if l.count++; l.count <= maxRecapLines {
		l.first = append(l.first, *e)
	}
}

// note leaves out a custom resource that only passes on what happened inside.
func (r *recap) note(e *events.Event) {
	if e.Kind == events.ResourceFailed && e.Declaration != nil {
		r.failed.add(e)
	} else if e.Kind == events.ResourceUpdated && (len(e.Changes) > 0 || e.Unknown != "") {
		r.changed.add(e)
	}
}

func (d *doc) recapChanges() {
	changed := d.recap.changed
	// The first few of many changes would tell nothing.
	if changed.count == 0 || changed.count > maxRecapLines {
		return
	}
	d.line(0, d.bold, "Changes:")
	for _, e := range changed.first {
		d.title(1, e.Resource, e.Action)
		if e.Unknown != "" {
			d.write(d.yellow, " (unknown)")
		}
	}
	d.blankLine()
}

func (d *doc) recapFailures() {
	failed := d.recap.failed
	if failed.count == 0 {
		return
	}
	d.line(0, d.bold, "Failures:")
	for _, e := range failed.first {
		d.title(1, e.Resource, e.Action)
		d.write(d.faint, " ("+e.Declaration.Position()+")")
		d.failure(2, &events.Event{Error: e.Error, Ignored: e.Ignored}, true)
	}
	if more := failed.count - len(failed.first); more > 0 {
		d.line(1, d.plain, fmt.Sprintf("and %d more", more))
	}
	d.blankLine()
}
