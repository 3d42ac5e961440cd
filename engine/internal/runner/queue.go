package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/internal/state"
)

// queue is the delayed requests of a frame.
type queue struct {
	pending []*request
	// latest has the last request for each action; it is waiting unless started.
	latest  map[actionKey]*request
	started map[*request]bool
}

type actionKey struct {
	target *compile.Resource
	route  state.Path
	action string
}

func (asked *request) key() actionKey { return actionKey{asked.target, asked.route, asked.action} }

// enqueue adds a request to the queue of the frame that holds its target. It
// joins an equal one that is waiting. After an equal one has run it is queued
// again, unless that one is among its causes.
func (r *runner) enqueue(from *frame, asked *request) {
	if asked.frame = from; asked.route == "" {
		asked.frame = from.outer(asked.target)
	}
	if r.draining != nil {
		asked.after = []*request{r.draining}
	}
	q := &asked.frame.queue
	if q.latest == nil {
		q.latest, q.started = map[actionKey]*request{}, map[*request]bool{}
	}
	switch equal := q.latest[asked.key()]; {
	case equal != nil && !q.started[equal]:
		equal.join(asked)
	case equal != nil && asked.causedBySelf():
		// Its debt passes to nobody: the action it asks for is what led to it.
		r.journal.Release(asked.held)
	default:
		q.latest[asked.key()], q.pending = asked, append(q.pending, asked)
	}
}

func (asked *request) join(other *request) {
	if last := asked.causes[len(asked.causes)-1]; len(other.causes) > 1 || other.causes[0] != last {
		asked.causes = append(asked.causes, other.causes...)
	}
	if len(asked.after) == 0 || len(other.after) > 0 && asked.after[len(asked.after)-1] != other.after[0] {
		asked.after = append(asked.after, other.after...)
	}
	asked.held = append(asked.held, other.held...)
	asked.replayed, asked.doubtful = asked.replayed && other.replayed, asked.doubtful && other.doubtful
}

func (asked *request) causedBySelf() bool {
	seen := map[*request]bool{}
	for todo := slices.Clone(asked.after); len(todo) > 0; {
		cause := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; cause.frame == asked.frame && cause.key() == asked.key() {
			return true
		}
		if !seen[cause] {
			seen[cause], todo = true, append(todo, cause.after...)
		}
	}
	return false
}

// drain runs the delayed requests of a frame, all of them, even after a failure
// or an interrupt.
func (r *runner) drain(ctx context.Context, f *frame) error {
	if len(f.queue.pending) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	outer := r.draining
	defer func() { r.draining = outer }()
	var errs []error
	for q := &f.queue; len(q.pending) > 0; {
		asked := q.pending[0]
		q.pending, q.started[asked], r.draining = q.pending[1:], true, asked
		if err := r.deliver(ctx, f, asked); err != nil {
			errs = append(errs, r.afterFailure(asked, err))
		}
	}
	return errors.Join(errs...)
}
