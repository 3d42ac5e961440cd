// Package format writes the events of a run for people and for programs.
package format

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/converge/converge/events"
)

// Options describes where the output goes. The caller decides: this package
// looks at neither the environment nor the file.
type Options struct {
	// Color allows colour.
	Color bool
	// Terminal allows a line to be redrawn, to show progress in place.
	Terminal bool
}

// Formatter writes events. Its output is buffered, but only for a moment, so a
// running action shows without a further event. After a write error it writes
// nothing more.
type Formatter interface {
	events.Handler
	// Close flushes the output and returns the first write error. It does not
	// close the writer.
	Close() error
}

func constructors() map[string]func(io.Writer, Options) Formatter {
	return map[string]func(io.Writer, Options) Formatter{
		"doc":  newDoc,
		"json": newJSON,
	}
}

// Names returns the sorted names that [New] accepts.
func Names() []string { return slices.Sorted(maps.Keys(constructors())) }

// New returns the named formatter, writing to w.
func New(name string, w io.Writer, opts Options) (Formatter, error) {
	construct, ok := constructors()[name]
	if !ok {
		return nil, fmt.Errorf("unknown formatter %q: the formatters are %s", name, strings.Join(Names(), ", "))
	}
	return construct(w, opts), nil
}
