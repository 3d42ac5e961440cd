package record

import (
	"strings"

	"github.com/converge/converge/events"
)

// tracker follows a node while it runs. Its digest covers all that is worth
// showing, even what there is no room to keep, so that only equal results fold.
type tracker struct {
	fleet   *Fleet
	node    *Node
	run     *Run
	account account
	digest  digest
	// open parallels the run's open actions.
	open   []openAction
	output liveOutput
	// hasTail says that the end of an output without room was kept.
	hasTail bool
	// started and compiled say that RunStarted and ConvergeStart came.
	started, compiled bool
	// leftOut counts the actions and messages that there was no room for.
	leftOut int
}

type openAction struct {
	digest digest
	// notable says that it, or an action inside it, has something to show.
	notable bool
}

func (t *tracker) add(e *events.Event) {
	if e.Kind == events.ResourceOutput {
		t.addOutput(e.Message)
		return
	}
	if e.Kind == events.ResourceUpdateProgress || e.Level == "debug" {
		return
	}
	t.flushOutput()
	switch e.Kind {
	case events.RunStarted:
		t.started, t.run.Site, t.run.Start = true, e.Path, e.Time
	case events.ConvergeStart:
		t.compiled = true
		t.run.add(e)
	case events.ResourceActionStart:
		t.startAction(e)
	case events.ResourceUpToDate, events.ResourceSkipped, events.ResourceUpdated, events.ResourceFailed:
		t.endAction(e)
	case events.Log, events.Warning, events.ResourceRetrying:
		if t.account.take(eventSize+t.note(e), false) {
			t.run.add(e)
		} else {
			t.leftOut++
		}
	case events.RunCompleted, events.RunFailed:
		if !t.account.take(t.mix(&t.digest, e), true) {
			e = abridged(e)
		}
		t.run.add(e)
	case events.LockWaiting:
		t.run.add(e)
	}
}

// note takes account of a message, and returns its size.
func (t *tracker) note(e *events.Event) int {
	if len(t.open) == 0 || e.Kind == events.Warning {
		return t.mix(&t.digest, e)
	}
	open := &t.open[len(t.open)-1]
	open.notable = true
	return t.mix(&open.digest, e)
}

func (t *tracker) startAction(e *events.Event) {
	// A command has neither a site nor a compile.
	if command, ok := strings.CutPrefix(e.Resource, "execute["); ok && t.started && !t.compiled && t.run.Site == "" {
		t.fleet.Command = strings.TrimSuffix(command, "]")
	}
	t.open = append(t.open, openAction{})
	t.mix(&t.open[len(t.open)-1].digest, e)
	t.run.add(e)
}

func (t *tracker) endAction(e *events.Event) {
	a := t.run.add(e)
	if a == nil {
		return
	}
	open, keep := &t.open[len(t.open)-1], t.fleet.each != nil
	if open.notable || a.End != nil && a.Outcome != Skipped {
		size := eventSize + t.mix(&open.digest, e)
		t.seal(a)
		if t.account.keepEnd(a, size) || len(a.Remarks) > 0 || a.Index < len(t.run.Actions)-1 {
			keep = true
		} else if !keep {
			t.leftOut++
		}
	}
	t.open = t.open[:len(t.open)-1]
	if !keep {
		t.run.Actions[a.Index], t.run.Actions = nil, t.run.Actions[:a.Index]
	}
}

// seal makes a, the innermost open action, a part of the node's result.
func (t *tracker) seal(a *Action) {
	last := len(t.open) - 1
	a.digest = t.open[last].digest.literal
	t.digest.add(t.fleet.seed, t.open[last].digest)
	if last > 0 {
		t.open[last-1].notable = true
	}
}

// result ends the tracking with e, the node's NodeFinished.
func (t *tracker) result(e *events.Event) *Result {
	t.flushOutput()
	r := &Result{Run: t.run, Outcome: e.Outcome, Error: clipped(e.Error, maxError), Counts: e.Counts, LeftOut: t.leftOut}
	for ; len(t.open) > 0; t.open = t.open[:len(t.open)-1] {
		a := t.run.open[len(t.open)-1]
		a.Seconds = max(e.Seconds-a.Offset, 0)
		t.seal(a)
	}
	if e.Outcome == events.TimedOut {
		r.Doing = t.doing(t.stopped())
	}
	t.mix(&t.digest, &events.Event{Outcome: e.Outcome, Error: e.Error, Counts: e.Counts, Message: r.Doing})
	return r
}

// stopped returns the action that a timeout fell in, if any. Such an action
// fails or never ends, and so may a notification that is sent after it.
func (t *tracker) stopped() (longest *Action) {
	for _, a := range t.run.With(Failed, Unfinished) {
		if !a.HasInner && (longest == nil || a.Seconds > longest.Seconds) {
			longest = a
		}
	}
	return longest
}

// doing names a or, if it is nil, the stage that the node has reached.
func (t *tracker) doing(a *Action) string {
	switch {
	case a != nil && t.fleet.Command != "":
		return "running the command"
	case a != nil:
		return "running " + a.Resource
	case t.run.Converging:
		return "between actions"
	case t.run.Waited:
		return "waiting for the lock, or compiling"
	case t.started:
		return "compiling"
	}
	return "connecting"
}
