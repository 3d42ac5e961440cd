// Command embed converges a site that is compiled into it, with a resource type,
// a function and a formatter of its own. It works in a temporary folder.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/spf13/afero"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/events"
	"github.com/converge/converge/resources"
)

// Without "all:", names that start with a dot or an underscore are left out.
//
//go:embed all:site
var siteFiles embed.FS

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "converge-embed")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	site, err := engine.Compile(ctx, engine.Config{
		FS:        afero.FromIOFS{FS: siteFiles},
		Path:      "site",
		Dir:       dir,
		Types:     append(resources.Builtin(), envFileType()),
		Functions: map[string]function.Function{"slug": slugFunction()},
	})
	if err != nil {
		return err
	}

	// A why-run, a run, and a run that finds nothing to do.
	options := engine.Options{StateDir: filepath.Join(dir, "state"), Handlers: []events.Handler{checklist{os.Stdout}}}
	for _, options.WhyRun = range []bool{true, false, false} {
		if _, err := site.Run(ctx, options); err != nil {
			return err
		}
	}
	env, err := os.ReadFile(filepath.Join(dir, "app/app.env"))
	fmt.Print(string(env))
	return err
}
