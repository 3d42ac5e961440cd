package main

import (
	"fmt"
	"io"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

// checklist is a formatter that prints a line for each change or failure.
type checklist struct{ out io.Writer }

func (c checklist) Handle(e events.Event) {
	switch e.Kind {
	case events.RunStarted:
		if e.WhyRun {
			c.line("Why-run")
		} else {
			c.line("Run")
		}
	case events.ResourceUpdated:
		c.line("  [x] %s %s", e.Action, e.Resource)
	case events.ResourceFailed:
		c.line("  [!] %s %s: %s", e.Action, e.Resource, e.Error)
	case events.RunCompleted:
		c.line("  %d of %d updated", e.Updated, e.Total)
	}
}

// line keeps escape sequences in a site's text from reaching the terminal.
func (c checklist) line(layout string, args ...any) {
	_, _ = fmt.Fprintln(c.out, format.Printable(fmt.Sprintf(layout, args...)))
}
