package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"

	"golang.org/x/sys/unix"
)

// watchSignals returns a context that the first SIGINT, SIGTERM or SIGHUP ends.
// A second SIGINT or SIGTERM exits at once; the journal has what was owed.
func watchSignals() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 4)
	// Hearing SIGPIPE keeps a closed stdout from killing the run.
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		for received := range signals {
			switch {
			case received == syscall.SIGPIPE:
			case ctx.Err() == nil:
				cancel(fmt.Errorf("interrupted by %s", unix.SignalName(received.(syscall.Signal))))
			case received != syscall.SIGHUP:
				os.Exit(int(exitFailed))
			}
		}
	}()
	return ctx, func() { signal.Stop(signals) }
}

// heapFloor is how large the heap may grow before garbage is collected. Go's
// own 4 MiB has a compile spend a third of its time collecting.
const heapFloor = 32 << 20

// tuneCollector keeps the heap's goal at heapFloor, until Go's own rule of twice
// the live heap is higher.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	// Go scales its 4 MiB floor by the percentage, which so has a ceiling.
	const mostPercent = heapFloor / (4 << 20) * 100
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var retune func(struct{})
	afterNextCollection := func() { runtime.AddCleanup(new(*byte), retune, struct{}{}) }
	retune = func(struct{}) {
		metrics.Read(live)
		debug.SetGCPercent(min(max(int(heapFloor*100/max(live[0].Value.Uint64(), 1))-100, 100), mostPercent))
		afterNextCollection()
	}
	debug.SetGCPercent(mostPercent)
	afterNextCollection()
}
