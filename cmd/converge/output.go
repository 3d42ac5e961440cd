package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/mattn/go-isatty"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

// output is a formatter and where it writes. An empty path is standard output.
type output struct {
	name, path string
	open       format.Opener
	file       *os.File
	formatter  format.Formatter
	// trouble is what went wrong, once it is closed.
	trouble error
}

type outputs []*output

var errSharedOutput = errors.New("two formatters cannot share an output; give each its own, as in -F json=run.json")

func styleFor(file *os.File) format.Options {
	terminal := isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb"
	return format.Options{Terminal: terminal, Color: terminal && os.Getenv("NO_COLOR") == ""}
}

// openOutputs starts the formatters of -F NAME[=FILE]. Once ctx ends, closing
// them does not wait for ever for an output that is blocked.
func openOutputs(ctx context.Context, specs []string) (outputs, error) {
	all, err := findOutputs(specs)
	if err != nil {
		return nil, err
	}
	// Every file is open before any is emptied, so a mistake spoils no report.
	for _, step := range []func(*output) error{all.openFile, func(out *output) error { return out.start(ctx) }} {
		for _, out := range all {
			if err := step(out); err != nil {
				all.close()
				return nil, out.blame(err)
			}
		}
	}
	return all, nil
}

// findOutputs gives doc standard output, unless another formatter has it.
func findOutputs(specs []string) (all outputs, err error) {
	seen := map[string]bool{}
	for _, spec := range specs {
		name, path, _ := strings.Cut(spec, "=")
		if seen[path] {
			return nil, errSharedOutput
		}
		seen[path], all = true, append(all, &output{name: name, path: path})
	}
	if !seen[""] {
		all = append(all, &output{name: "doc"})
	}
	for _, out := range all {
		if out.open, err = format.Find(out.name); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (all outputs) openFile(out *output) (err error) {
	if out.file = os.Stdout; out.path != "" {
		// Diffs show the content of files that only root may read.
		if out.file, err = os.OpenFile(out.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	if isRegular(out.file) && slices.ContainsFunc(all, func(other *output) bool { return other != out && sameFile(other.file, out.file) }) {
		return errSharedOutput
	}
	return nil
}

func (out *output) start(ctx context.Context) (err error) {
	if out.path != "" && isRegular(out.file) {
		if err := out.file.Truncate(0); err != nil {
			return err
		}
	}
	opts := styleFor(out.file)
	opts.Stderr, opts.Interrupted = os.Stderr, ctx.Done()
	out.formatter, err = out.open(out.file, opts)
	return err
}

func (out *output) blame(err error) error { return fmt.Errorf("formatter %s: %w", out.name, err) }

func (all outputs) handlers() (handlers []events.Handler) {
	for _, out := range all {
		handlers = append(handlers, out.formatter)
	}
	return handlers
}

// close closes all at once, so that none waits for a slow one.
func (all outputs) close() (errs []error) {
	var closing sync.WaitGroup
	for _, out := range all {
		closing.Go(out.close)
	}
	closing.Wait()
	for _, out := range all {
		if out.trouble != nil {
			errs = append(errs, out.blame(out.trouble))
		}
	}
	return errs
}

func (out *output) close() {
	if out.formatter != nil {
		out.trouble = out.formatter.Close()
	}
	if out.file != nil && out.path != "" {
		out.trouble = errors.Join(out.trouble, out.file.Close())
	}
}

// tellsStderr reports whether whoever reads standard error has seen the run's
// failure already.
func (all outputs) tellsStderr() bool {
	return slices.ContainsFunc(all, func(out *output) bool {
		return (out.name == "doc" || out.name == "minimal") && out.trouble == nil && sameFile(out.file, os.Stderr)
	})
}

func isRegular(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// sameFile is false for a file that is nil or closed.
func sameFile(a, b *os.File) bool {
	first, errA := a.Stat()
	second, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(first, second)
}
