package service

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/converge/converge/engine/host"
)

// Deferred reports whether the request would end this very process, and so is
// carried out only after it has exited.
func (r Request) Deferred() bool {
	return r.Unit.Own && r.Command == nil && r.Verb.Controls() && r.Verb != Reload
}

func handedOver(h *host.Reader, unit Name) Verb {
	m := remember(h)
	m.Lock()
	defer m.Unlock()
	return m.handedOver[unit]
}

// handOver starts a transient unit that waits for this process to exit. A later
// request for the same unit replaces an earlier one.
func handOver(ctx context.Context, w *host.Writer, r Request) error {
	unit, verb := r.Unit.ID, r.Verb
	if verb == Start {
		verb = Restart // It follows a stop that has not happened yet.
	}
	earlier := handedOver(w.Reader(), unit)
	if earlier == verb {
		return nil
	}
	if earlier != "" {
		if err := r.run(ctx, w, systemctl("stop", "--", waiterName(unit, earlier))); err != nil {
			return err
		}
	}
	// The last second lets a parent in the unit pass on the result of the run.
	script := fmt.Sprintf("while kill -0 %d 2>/dev/null; do sleep 0.2; done; sleep 1; exec systemctl %s -- %s",
		os.Getpid(), verb, host.Quote(string(unit)))
	args := []string{"systemd-run", "--quiet", "--collect", "--unit=" + waiterName(unit, verb), "--"}
	if err := r.run(ctx, w, host.Command{Args: append(args, host.Shell(script)...), Dir: "/"}); err != nil {
		return err
	}
	m := remember(w.Reader())
	m.Lock()
	defer m.Unlock()
	m.handedOver[unit] = verb
	return nil
}

func waiterName(unit Name, verb Verb) string {
	sum := sha256.Sum256([]byte(unit))
	return fmt.Sprintf("converge-%s-%d-%x.service", verb, os.Getpid(), sum[:4])
}
