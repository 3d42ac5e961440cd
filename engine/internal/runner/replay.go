package runner

import (
	"context"
	"errors"
	"fmt"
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
	// A notifier that is itself awaited, such as a configuration check, must pass
	// before what it guards is sent.
	if !ex.changed && (!ex.replays || r.journal.Awaits(notifier) && ex.declared) {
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

// exists reports whether the site has the resource at path or, where a body
// depends on the host, may have it. action, unless empty, must be one of its own.
func exists(c *compile.Collection, parts []string, action string) bool {
	res := c.Find(parts[0])
	if res == nil || len(parts) < 3 {
		return res != nil && (action == "" || res.HasAction(action))
	}
	body, late := res.Body(parts[1])
	return late || body != nil && exists(body, parts[2:], action)
}

// replayLeftovers sends the entries whose notifiers the run did not reach.
func (r *runner) replayLeftovers(ctx context.Context, root *frame, last bool) {
	if root.only != nil {
		return
	}
	for _, notifier := range r.replays.notifiers {
		entries := r.replays.unsent[notifier]
		if entries == nil || !last && r.journal.Awaits(notifier) {
			continue
		}
		delete(r.replays.unsent, notifier)
		var requests []*request
		for _, entry := range entries {
			if asked := r.leftover(root, entry); asked != nil {
				requests = append(requests, asked)
			}
		}
		r.late = append(r.late, r.send(ctx, root, nil, requests))
	}
}

// leftover returns the request for an entry, or nil if it is kept or dropped.
func (r *runner) leftover(root *frame, entry *state.Entry) *request {
	ours := !r.Partial && entry.Site == r.SitePath && entry.Node == r.Site.Node.Name
	hasTarget := exists(root.collection, entry.Target.Parts(), entry.Action)
	if !hasTarget && ours {
		r.drop(entry)
	}
	if !hasTarget || !ours && !exists(root.collection, entry.Notifier.Parts(), "") {
		return nil
	}
	asked := replayOf(entry)
	if asked.target = root.find(entry); asked.target == nil {
		asked.route = entry.Target
	}
	return asked
}

func (r *runner) drop(entry *state.Entry) {
	verb := "is"
	if r.WhyRun {
		verb = "would be"
	}
	r.warn(fmt.Sprintf("a pending notification from %s %s dropped: the site no longer has %s with the action %s",
		entry.Notifier, verb, entry.Target, entry.Action))
	r.journal.Release([]*state.Entry{entry})
}

// deliverByRoute runs an action inside a custom resource that is not running,
// as when a guard now skips what a killed run had half done.
func (r *runner) deliverByRoute(ctx context.Context, f *frame, asked *request) error {
	parts := asked.route.Parts()[2*f.collection.Depth():]
	res := f.collection.Find(parts[0])
	switch {
	case res != nil && len(parts) == 1 && res.HasAction(asked.action):
		direct := *asked
		direct.target, direct.route = res, ""
		return r.deliver(ctx, f, &direct)
	case res == nil || len(parts) < 3 || !res.IsCustom() || !res.HasAction(parts[1]):
		for _, entry := range asked.held {
			r.drop(entry)
		}
		return nil
	}
	inner, err := r.open(ctx, &execution{frame: f, resource: res, action: parts[1], detour: true})
	if err != nil {
		return fmt.Errorf("reach %s for a pending notification: %s", asked.route, r.Site.Redact(err.Error()))
	}
	return errors.Join(r.deliverByRoute(ctx, inner, asked), r.drain(ctx, inner))
}
