package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"
)

type intervalFlags struct {
	Interval duration `placeholder:"TIME" help:"Run for ever, waiting this long after each run and reading the site anew. SIGUSR1 starts a run at once."`
	Splay    duration `placeholder:"TIME" help:"Wait a random time, up to this long, before each run."`
}

// repeat calls run once or, with an interval, until ctx ends. A run that fails
// does not end the loop, unless it could not even start.
func (f intervalFlags) repeat(ctx context.Context, run func(context.Context) error) error {
	if f == (intervalFlags{}) {
		return run(ctx)
	}
	wake := make(chan os.Signal, 1)
	signal.Notify(wake, syscall.SIGUSR1)
	defer signal.Stop(wake)
	for pause := time.Duration(0); ; pause = time.Duration(f.Interval) {
		select {
		case <-time.After(pause + rand.N(time.Duration(f.Splay)+1)):
		case <-wake:
		case <-ctx.Done():
		}
		if ctx.Err() != nil && f.Interval > 0 {
			return nil // Stopped between runs, with nothing left undone.
		}
		err := run(ctx)
		if f.Interval == 0 || ctx.Err() != nil || pause == 0 && errors.As(err, new(usageError)) {
			return err
		}
		if err != nil && !errors.As(err, new(exitStatus)) {
			complain(err)
		}
		if time.Duration(f.Interval) >= time.Second {
			debug.FreeOSMemory()
		}
	}
}

// usageError is a mistake on the command line, which no later run would mend.
type usageError struct{ error }
