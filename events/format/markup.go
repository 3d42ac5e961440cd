package format

import (
	"slices"
	"strings"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/internal/record"
)

// document is a renderer that writes nothing until it has seen every event.
type document struct {
	runs  record.Runs
	write func(out []byte, runs record.Runs) []byte
}

func (d *document) render(out []byte, e *events.Event) []byte {
	d.runs.Add(e)
	return out
}

// finish makes room first: growing by steps would copy megabytes several times.
func (d *document) finish(out []byte) []byte {
	const perAction, perChange = 200, 400
	size := 0
	for _, run := range d.runs {
		for _, a := range run.Actions {
			size += perAction
			for _, change := range a.Changes() {
				size += perChange + len(change.Diff)
			}
		}
	}
	return d.write(slices.Grow(out, size), d.runs)
}

// tags is markup of our own. Only a constant becomes one without a conversion.
type tags string

// put appends layout, with the next value, as text, in place of each "{}".
//
// The template and XML packages would do this by reflection, and take longer
// than the run that they report.
func (p *page) put(layout tags, values ...string) {
	rest := string(layout)
	for _, value := range values {
		var before string
		before, rest, _ = strings.Cut(rest, "{}")
		p.out = append(p.out, before...)
		p.write(p.plain, value)
	}
	p.out = append(p.out, rest...)
}

// element puts what body writes between two tags, or nothing if that is nothing.
func (p *page) element(opening, closing tags, body func()) {
	start := len(p.out)
	p.put(opening)
	opened := len(p.out)
	body()
	p.end()
	if len(p.out) == opened {
		p.out = p.out[:start]
	} else {
		p.put(closing)
	}
}
