package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-isatty"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

// output is a formatter and where it writes.
type output struct {
	name string
	format.Formatter
	file *os.File
}

type outputs []output

func styleFor(file *os.File) format.Options {
	terminal := isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb"
	return format.Options{Terminal: terminal, Color: terminal && os.Getenv("NO_COLOR") == ""}
}

// openOutputs starts the formatters of -F NAME[=FILE]. Unless one of them has
// standard output, doc does.
func openOutputs(specs []string) (all outputs, err error) {
	seen := map[string]bool{}
	for _, spec := range specs {
		name, path, _ := strings.Cut(spec, "=")
		if _, err := format.New(name, io.Discard, format.Options{}); err != nil {
			return nil, err
		}
		if seen[path] {
			return nil, errors.New("two formatters cannot share an output; give each its own, as in -F json=run.json")
		}
		seen[path] = true
	}
	if !seen[""] {
		specs = append(slices.Clip(specs), "doc")
	}
	for _, spec := range specs {
		name, path, _ := strings.Cut(spec, "=")
		out := output{name: name, file: os.Stdout}
		if path != "" {
			// Diffs show the content of files that only root may read.
			out.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		}
		if err == nil {
			out.Formatter, err = format.New(name, out.file, styleFor(out.file))
		}
		if err != nil {
			all.close()
			return nil, fmt.Errorf("formatter %s: %w", name, err)
		}
		all = append(all, out)
	}
	return all, nil
}

func (all outputs) handlers() (handlers []events.Handler) {
	for _, out := range all {
		handlers = append(handlers, out.Formatter)
	}
	return handlers
}

func (all outputs) close() (errs []error) {
	for _, out := range all {
		err := out.Close()
		if out.file != os.Stdout {
			err = errors.Join(err, out.file.Close())
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("formatter %s: %w", out.name, err))
		}
	}
	return errs
}

// tellsStderr reports whether whoever reads standard error has seen the run's
// failure already.
func (all outputs) tellsStderr() bool {
	stderr, err := os.Stderr.Stat()
	return err == nil && slices.ContainsFunc(all, func(out output) bool {
		info, err := out.file.Stat()
		return err == nil && out.name == "doc" && os.SameFile(info, stderr)
	})
}
