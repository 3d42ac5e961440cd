// Package format writes the events of a run for people and for programs.
package format

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agext/levenshtein"

	"github.com/converge/converge/events"
)

// Options describes where the output goes. The caller decides: this package
// looks at neither the environment nor the file, except to find a plugin.
type Options struct {
	// Color allows colour.
	Color bool
	// Terminal allows a line to be redrawn, to show progress in place.
	Terminal bool
	// Stderr receives a plugin's standard error; nil discards it.
	Stderr io.Writer
	// Patience is how long Close waits for a plugin that neither reads nor
	// writes. It waits twelve times that for one that does. Zero is 5 seconds.
	Patience time.Duration
	// Interrupted, once closed, makes Close treat a blocked writer as it does a
	// plugin. Until then it waits, since a person may be reading in a pager.
	Interrupted <-chan struct{}
}

func (o Options) patience() time.Duration { return cmp.Or(o.Patience, 5*time.Second) }

// Formatter writes events. Handle never waits for the writer, so a reader
// cannot hold up a run. After a write error, or once the writer is 64 MiB
// behind, it writes nothing more. One takes any number of local runs, or one
// fleet run.
type Formatter interface {
	events.Handler
	// Close completes the output, waits for it to be written and returns what
	// went wrong. It does not close the writer.
	Close() error
}

// Opener starts a formatter that writes to w.
type Opener func(w io.Writer, opts Options) (Formatter, error)

func builtIn() map[string]func(Options) renderer {
	return map[string]func(Options) renderer{
		"doc":     orFleet(newDoc, newFleetText),
		"html":    orFleet(newHTML, newFleetHTML),
		"json":    newJSON,
		"junit":   orFleet(newJUnit, newFleetJUnit),
		"minimal": orFleet(newMinimal, newFleetText),
	}
}

// Names returns the sorted names of the built-in formatters.
func Names() []string { return slices.Sorted(maps.Keys(builtIn())) }

// New starts the formatter that [Find] finds.
func New(name string, w io.Writer, opts Options) (Formatter, error) {
	open, err := Find(name)
	if err != nil {
		return nil, err
	}
	return open(w, opts)
}

// Find returns the built-in formatter of that name, or else the plugin
// converge-formatter-NAME on PATH. It starts nothing.
func Find(name string) (Opener, error) {
	if construct, ok := builtIn()[name]; ok {
		return func(w io.Writer, opts Options) (Formatter, error) {
			return &buffered{output: newSpool(w, largePiece), renderer: construct(opts), opts: opts}, nil
		}, nil
	}
	path, err := findPlugin(name)
	if err != nil {
		return nil, fmt.Errorf("unknown formatter %q: %w; %s", name, err, hint(name))
	}
	return func(w io.Writer, opts Options) (Formatter, error) { return StartPlugin(path, w, opts) }, nil
}

func hint(name string) string {
	distance := func(known string) int { return levenshtein.Distance(strings.ToLower(name), known, nil) }
	closest := slices.MinFunc(Names(), func(a, b string) int { return distance(a) - distance(b) })
	if distance(closest) <= min(2, len(closest)/2) {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "the built-in ones are " + strings.Join(Names(), ", ")
}
