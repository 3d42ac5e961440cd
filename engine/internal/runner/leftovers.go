package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/internal/state"
)

// locate returns the resource at a path, or nil. late is set if a body on the way
// depends on the host, so that the run may find otherwise.
func locate(c *compile.Collection, parts []string) (res *compile.Resource, late bool) {
	if res = c.Find(parts[0]); res == nil || len(parts) < 3 {
		return res, false
	}
	body, late := res.Body(parts[1])
	if body == nil {
		return nil, late
	}
	res, deeper := locate(body, parts[2:])
	return res, late || deeper
}

// mayHave reports whether the site has, or may turn out to have, the resource at
// path. action, unless empty, must be one of its own.
func (r *runner) mayHave(path state.Path, action string) bool {
	res, late := locate(r.Site.Root, path.Parts())
	return late || res != nil && (action == "" || res.HasAction(action))
}

// replayLeftovers sends the entries whose notifiers the run did not reach. Until
// the last round it leaves those that the delayed queue may still lead to.
func (r *runner) replayLeftovers(ctx context.Context, root *frame, last bool) {
	if root.only != nil {
		return
	}
	for _, notifier := range r.replays.notifiers {
		entries := r.replays.unsent[notifier]
		if entries == nil || !last && (r.unfinished(notifier) || slices.ContainsFunc(notifier.Parents(), r.journal.Awaits)) {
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

// owns reports whether this is a full run of the site that made the entry.
func (r *runner) owns(entry *state.Entry) bool {
	return !r.Partial && entry.Site == r.SitePath && entry.Node == r.Site.Node.Name
}

// leftover returns the request for an entry, or nil if it is kept or dropped.
func (r *runner) leftover(root *frame, entry *state.Entry) *request {
	if !r.mayHave(entry.Target, entry.Action) {
		r.dropIfOwned(entry)
		return nil
	}
	if !r.owns(entry) && !r.mayHave(entry.Notifier, "") {
		return nil
	}
	asked := replayOf(entry)
	if asked.target = root.find(entry); asked.target == nil {
		asked.route = entry.Target
	}
	return asked
}

func (r *runner) dropIfOwned(entry *state.Entry) {
	if !r.owns(entry) {
		return
	}
	verb := "is"
	if r.WhyRun {
		verb = "would be"
	}
	r.warn(fmt.Sprintf("a pending notification from %s %s dropped: the site no longer has %s with the action %s",
		entry.Notifier, verb, entry.Target, entry.Action))
	r.journal.Release([]*state.Entry{entry})
}

// deliverByRoute runs an action inside a custom resource that is not running,
// as when a guard now skips what a killed run had half done. What it changes is
// a change to that resource, which then notifies in turn.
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
			r.dropIfOwned(entry)
		}
		return nil
	}
	return r.dispatch(ctx, &execution{frame: f, resource: res, action: parts[1], causes: asked.causes, detour: asked})
}
