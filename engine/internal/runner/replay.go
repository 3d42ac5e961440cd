package runner

import (
	"slices"

	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/internal/state"
	"github.com/converge/converge/events"
)

// replays is what earlier runs left in the journal, until it is sent.
type replays struct {
	// unsent has the entries by notifier, and notifiers their order.
	unsent    map[state.Path][]*state.Entry
	notifiers []state.Path
	// failures has the entries whose action failed in this run.
	failures map[failedAction][]*state.Entry
}

type failedAction struct {
	target state.Path
	action string
}

func (p *replays) load(journal *state.Journal) {
	p.unsent, p.failures = map[state.Path][]*state.Entry{}, map[failedAction][]*state.Entry{}
	for _, entry := range journal.Entries() {
		if p.unsent[entry.Notifier] == nil {
			p.notifiers = append(p.notifiers, entry.Notifier)
		}
		p.unsent[entry.Notifier] = append(p.unsent[entry.Notifier], entry)
	}
}

func (p *replays) none() bool { return len(p.unsent) == 0 }

// withhold leaves the entries of a notifier that failed for the next run.
func (p *replays) withhold(notifier *compile.Resource) {
	if !p.none() {
		delete(p.unsent, pathOf(notifier))
	}
}

func (p *replays) failed(asked *request) {
	key := failedAction{pathOf(asked.target), asked.action}
	p.failures[key] = append(p.failures[key], asked.held...)
}

// mended returns the entries that failed earlier with the action that has now run.
func (p *replays) mended(asked *request) []*state.Entry {
	if len(p.failures) == 0 {
		return nil
	}
	key := failedAction{pathOf(asked.target), asked.action}
	defer delete(p.failures, key)
	return p.failures[key]
}

// addReplays adds what earlier runs left unsent for the notifier that ex ran.
func (r *runner) addReplays(ex *execution, requests []*request) []*request {
	if r.replays.none() {
		return requests
	}
	notifier := pathOf(ex.resource)
	if !ex.changed && (!ex.replays || ex.declared && r.unfinished(notifier)) {
		return requests
	}
	var rest []*state.Entry
	fresh := map[failedAction]*request{}
	for _, entry := range r.replays.unsent[notifier] {
		if len(fresh) == 0 {
			for _, asked := range slices.Backward(requests) {
				fresh[failedAction{pathOf(asked.target), asked.action}] = asked
			}
		}
		key := failedAction{entry.Target, entry.Action}
		if asked := fresh[key]; asked != nil && (!asked.replayed || string(asked.timing) == entry.Timing) {
			asked.held = append(asked.held, entry)
		} else if target := ex.frame.find(entry); target == nil {
			rest = append(rest, entry)
		} else {
			fresh[key] = replayOf(entry)
			fresh[key].target = target
			requests = append(requests, fresh[key])
		}
	}
	if r.replays.unsent[notifier] = rest; rest == nil {
		delete(r.replays.unsent, notifier)
	}
	return requests
}

// unfinished reports whether a notifier, or something inside it, is itself
// awaited. A configuration check must pass before what it guards is sent.
func (r *runner) unfinished(notifier state.Path) bool {
	return r.journal.Awaits(notifier) || r.journal.AwaitsInside(notifier)
}

// heldBack reports whether a replay must wait for the next run, because a failure
// in this one would have kept each of its notifiers from sending it.
func (r *runner) heldBack(asked *request) bool {
	if !asked.replayed || len(r.replays.failures) == 0 {
		return false
	}
	return !slices.ContainsFunc(asked.held, func(entry *state.Entry) bool {
		notifier, _ := locate(r.Site.Root, entry.Notifier.Parts())
		return notifier == nil || !r.replays.stopped(notifier, map[*compile.Resource]bool{})
	})
}

// stopped reports whether a target has failed inside res, or anywhere down the
// chain of its immediate notifications.
func (p *replays) stopped(res *compile.Resource, seen map[*compile.Resource]bool) bool {
	if seen[res] {
		return false
	}
	seen[res] = true
	path := pathOf(res)
	for _, entries := range p.failures {
		for _, entry := range entries {
			immediate := entry.Timing == string(compile.Immediately)
			if entry.Target.Inside(path) || immediate && (entry.Notifier == path || entry.Notifier.Inside(path)) {
				return true
			}
		}
	}
	var next []*compile.Resource
	for _, action := range res.Actions {
		if body, _ := res.Body(action); body != nil {
			next = append(next, body.Resources...)
		}
	}
	for _, n := range res.Notifications {
		if n.Timing == compile.Immediately {
			next = append(next, n.Target)
		}
	}
	return slices.ContainsFunc(next, func(further *compile.Resource) bool { return p.stopped(further, seen) })
}

func replayOf(entry *state.Entry) *request {
	timing := compile.Delayed
	if entry.Timing == string(compile.Immediately) {
		timing = compile.Immediately
	}
	return &request{
		action: entry.Action, timing: timing, held: []*state.Entry{entry}, replayed: true,
		causes: []events.Cause{{Resource: entry.Notifier.String(), Timing: entry.Timing, Replayed: true}},
	}
}

// find returns the target of an entry, if it is in f or a frame around it.
func (f *frame) find(entry *state.Entry) *compile.Resource {
	parts := entry.Target.Parts()
	for f.owner != nil && 2*f.collection.Depth() >= len(parts) {
		f = f.owner.frame
	}
	target := f.collection.Find(parts[len(parts)-1])
	if target == nil || !target.HasAction(entry.Action) || len(target.Path()) != len(parts) {
		return nil
	}
	return target
}
