package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/internal/state"
	"github.com/converge/converge/events"
)

// request is one or more notifications that ask for the same action.
type request struct {
	target *compile.Resource
	action string
	causes []events.Cause
	// held is released once the action has run.
	held []*state.Entry
	// replayed is set if no change of this run asked for it, and doubtful if no
	// certain one did.
	replayed, doubtful bool
	// route, if set, has the target's path, which leads out of the open frames.
	route state.Path
	// timing is the first notification's.
	timing compile.Timing

	// frame and after are set on a delayed request. after has the delayed
	// requests that were running when it was asked for.
	frame *frame
	after []*request
}

// dispatch runs an action with the notifications around it.
func (r *runner) dispatch(ctx context.Context, ex *execution) error {
	_, err := r.perform(ctx, ex, nil)
	return err
}

// perform is dispatch for an action that may have been requested. done is set if
// the action itself succeeded, was skipped or failed under ignore_failure.
func (r *runner) perform(ctx context.Context, ex *execution, asked *request) (done bool, err error) {
	failed, err := r.sendBefore(ctx, ex)
	if err != nil {
		return false, err
	}
	err = r.execute(ctx, ex, failed)
	if !ex.changed {
		r.journal.Release(ex.held)
	}
	if err != nil && !ex.ignores(ctx) {
		// What it changed before failing stays in the journal for the next run.
		r.replays.withhold(ex.resource)
		return false, err
	}
	if asked != nil {
		if err := r.settle(asked); err != nil {
			return true, err
		}
	}
	if ex.changed && r.chain.checkChange(ex.resource) != nil {
		// Under ignore_failure too, the cycle ends here.
		r.journal.Release(ex.held)
		return true, nil
	}
	if !ex.changed && r.replays.none() {
		return true, nil
	}
	return true, r.send(ctx, ex.frame, ex.resource, r.requestsOf(ex))
}

// sendBefore sends the before notifications of an action that is about to change
// something. failed is the action's own failure, and err a target's.
func (r *runner) sendBefore(ctx context.Context, ex *execution) (failed, err error) {
	res := ex.resource
	if ex.upToDate || ex.detour != nil || !slices.ContainsFunc(res.Notifications, isBefore) {
		return nil, nil
	}
	changes := false
	failed = r.retrying(ctx, ex, func() (err error) {
		changes, err = r.wouldChange(ctx, ex)
		return err
	})
	// Where why-run cannot tell, it shows what may be sent.
	doubtful := failed != nil && r.excusable(ctx, ex, failed)
	if !changes && !doubtful {
		return failed, nil
	}
	leave, cycle := r.chain.enter(res, compile.Before)
	if cycle != nil {
		return cycle, nil
	}
	defer leave()
	for _, n := range res.Notifications {
		if isBefore(n) {
			asked := ex.request(n)
			asked.doubtful = asked.doubtful || doubtful
			if err := r.deliver(ctx, ex.frame, asked); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

func isBefore(n compile.Notification) bool { return n.Timing == compile.Before }

func (ex *execution) request(n compile.Notification) *request {
	return &request{
		target: n.Target, action: n.Action, timing: n.Timing, doubtful: ex.doubtful || ex.changed && !ex.certain,
		causes: []events.Cause{{Resource: ex.resource.ID.String(), Timing: string(n.Timing)}},
	}
}

// holdNotifications journals, before a change, the notifications of its
// resource and of every custom resource around it.
func (r *runner) holdNotifications(ex *execution) error {
	var notifications []state.Notification
	var owners []*execution
	for ; ex != nil; ex = ex.frame.owner {
		if ex.held != nil {
			continue
		}
		for _, n := range ex.resource.Notifications {
			if !isBefore(n) {
				owners = append(owners, ex)
				notifications = append(notifications, state.Notification{
					Node: r.Site.Node.Name, Site: r.SitePath, Notifier: pathOf(ex.resource), Target: pathOf(n.Target),
					Action: n.Action, Timing: string(n.Timing),
				})
			}
		}
	}
	if notifications == nil {
		return nil
	}
	held, err := r.journal.Hold(notifications)
	for i, entry := range held {
		owners[i].held = append(owners[i].held, entry)
	}
	return err
}

func pathOf(res *compile.Resource) state.Path { return state.NewPath(res.Path()) }

// requestsOf returns what a finished action has to send: its notifications if it
// changed something, and what an earlier run left unsent.
func (r *runner) requestsOf(ex *execution) (requests []*request) {
	if ex.changed {
		for _, n := range ex.resource.Notifications {
			if !isBefore(n) {
				asked := ex.request(n)
				asked.held = ex.held[len(requests):][:1:1]
				requests = append(requests, asked)
			}
		}
	}
	return r.addReplays(ex, requests)
}

// send delivers the immediate requests of a notifier, and then queues the
// delayed ones. If one fails, the rest stay in the journal for the next run.
func (r *runner) send(ctx context.Context, f *frame, notifier *compile.Resource, requests []*request) error {
	for _, asked := range requests {
		if asked.timing != compile.Immediately {
			continue
		}
		leave := func() {}
		if !asked.replayed {
			leave, _ = r.chain.enter(notifier, compile.Immediately)
		}
		// A change that was made is followed through, even after an interrupt.
		if ctx.Err() != nil {
			ctx = context.WithoutCancel(ctx)
		}
		err := r.deliver(ctx, f, asked)
		if leave(); err != nil {
			return r.afterFailure(asked, err)
		}
	}
	for _, asked := range requests {
		if asked.timing == compile.Delayed {
			r.enqueue(f, asked)
		}
	}
	return nil
}

// afterFailure returns the part of a request's failure that stops the run. That
// of a replay does not, so that a later resource can repair its cause.
func (r *runner) afterFailure(asked *request, err error) error {
	if !asked.replayed {
		return err
	}
	if r.ignoring == 0 {
		r.late = append(r.late, err)
	}
	return nil
}

// deliver runs the action of a request, from the frame of its notifier.
func (r *runner) deliver(ctx context.Context, from *frame, asked *request) error {
	if r.heldBack(asked) {
		return nil
	}
	if asked.route != "" {
		return r.deliverByRoute(ctx, from, asked)
	}
	ex := &execution{
		frame: from.outer(asked.target), resource: asked.target, action: asked.action,
		causes: asked.causes, doubtful: asked.doubtful, replays: true,
	}
	done, err := r.perform(ctx, ex, asked)
	switch {
	case done:
	case r.ignoring > 0 && ctx.Err() == nil:
		err = errors.Join(err, r.settle(asked))
	default:
		r.replays.failed(asked)
	}
	return err
}

// settle takes a delivered request out of the journal, along with those for the
// same action that failed earlier in this run.
func (r *runner) settle(asked *request) error {
	held := append(r.replays.mended(asked), asked.held...)
	if len(held) == 0 {
		return nil
	}
	// The journal may forget only what a power cut cannot undo.
	if err := r.Host.Sync(); err != nil {
		return err
	}
	r.journal.Release(held)
	return nil
}
