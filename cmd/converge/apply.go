package main

import (
	"context"
	"time"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/resource"
)

type applyCommand struct {
	siteArgument
	WhyRun bool `short:"W" help:"Show what would change, and change nothing."`
	nodeFlags
	Only             []string `sep:"none" placeholder:"PATTERN" help:"Converge only matching resources, such as 'template[*]', and what they notify. Repeatable."`
	Formatter        []string `short:"F" sep:"none" placeholder:"NAME[=FILE]" help:"Output format: doc (default) or json. Repeatable."`
	DetailedExitcode bool     `help:"Exit with 2 if something changed, or would."`
	stateFlags
	intervalFlags
}

type stateFlags struct {
	StateDir    string   `placeholder:"DIR" help:"Where the lock, pending notifications and backups are kept. The default is CONVERGE_STATE_DIR, else /var/lib/converge for root and the XDG state directory for others."`
	LockTimeout duration `default:"30m" placeholder:"TIME" help:"How long to wait for another run: seconds, or a time such as 2m. The default is 30m."`
}

// duration is written as it is in a site.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	return resource.Decode(string(text), (*time.Duration)(d))
}

func (c *applyCommand) Run(ctx context.Context) error { return c.repeat(ctx, c.once) }

func (c *applyCommand) once(ctx context.Context) error {
	out, err := openOutputs(c.Formatter)
	if err != nil {
		return usageError{err}
	}
	report, err := engine.Apply(ctx, c.config(c.Site), engine.Options{
		WhyRun: c.WhyRun, Only: c.Only, StateDir: c.StateDir, LockTimeout: time.Duration(c.LockTimeout), Handlers: out.handlers(),
	})
	// A formatter's trouble never changes what the run did, or its status.
	for _, trouble := range append(out.close(), report.HandlerErr) {
		if trouble != nil {
			complain(trouble)
		}
	}
	switch {
	case err != nil && !out.tellsStderr():
		return err
	case err != nil:
		return exitFailed
	case c.DetailedExitcode && report.Changed():
		return exitChanged
	}
	return nil
}
