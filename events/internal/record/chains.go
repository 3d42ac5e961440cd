package record

import "github.com/converge/converge/events"

// Link is an action that was notified.
type Link struct {
	*Action
	From []Sender
	// Step counts the notified actions that led to this one.
	Step int
	next []*Link
}

// Sender is a cause of a [Link]. Its Action is nil if an earlier run sent it.
type Sender struct {
	events.Cause
	Action *Action
}

// Chains returns each notified action once, followed by those that it set off.
func (r *Run) Chains() []*Link {
	var (
		roots  []*Link
		links  = map[*Action]*Link{}
		latest = map[string]*Action{}
		// A "before" notification runs ahead of its sender.
		awaited = map[string][]*Sender{}
	)
	for _, a := range r.Actions {
		if len(a.Causes) > 0 {
			link := &Link{Action: a, From: make([]Sender, len(a.Causes))}
			siblings := &roots
			for i, cause := range a.Causes {
				sender := &link.From[i]
				sender.Cause = cause
				if cause.Timing == "before" {
					awaited[cause.Resource] = append(awaited[cause.Resource], sender)
				} else if !cause.Replayed {
					sender.Action = latest[cause.Resource]
				}
				if parent := links[sender.Action]; parent != nil {
					siblings, link.Step = &parent.next, parent.Step+1
				}
			}
			links[a], *siblings = link, append(*siblings, link)
		}
		if a.Outcome != UpToDate && a.Outcome != Skipped {
			latest[a.Resource] = a
		}
		for _, sender := range awaited[a.Resource] {
			sender.Action = a
		}
		delete(awaited, a.Resource)
	}
	return flatten(nil, roots)
}

func flatten(flat, links []*Link) []*Link {
	for _, link := range links {
		flat = flatten(append(flat, link), link.next)
	}
	return flat
}
