package record

import (
	"cmp"
	"slices"
	"strings"
)

// Span is a stretch of a run: one slow action, or the quick ones between two.
type Span struct {
	// Action is set if the span is only that action.
	Action          *Action
	Count           int
	Offset, Seconds float64
}

// Timeline divides the time after the compile into spans, in order. An action
// that took a hundredth of the run has its own, up to limit of them.
// Custom resources are left out, since their time is that of their actions.
func (r *Run) Timeline(limit int) (spans []Span) {
	var slow []*Action
	for _, a := range r.Actions {
		if !a.HasInner && a.Seconds >= r.Seconds/100 {
			slow = append(slow, a)
		}
	}
	slices.SortStableFunc(slow, func(a, b *Action) int { return cmp.Compare(b.Seconds, a.Seconds) })
	slow = slow[:min(limit, len(slow))]

	quick := Span{Offset: r.Prepared}
	endQuick := func(at float64) {
		if quick.Count > 1 {
			quick.Action, quick.Seconds = nil, max(at-quick.Offset, 0)
		} else if quick.Count == 1 {
			quick.Offset, quick.Seconds = quick.Action.Offset, quick.Action.Seconds
		} else {
			return
		}
		spans = append(spans, quick)
	}
	for _, a := range r.Actions {
		if slices.Contains(slow, a) {
			endQuick(a.Offset)
			spans = append(spans, Span{a, 1, a.Offset, a.Seconds})
			quick = Span{Offset: a.Offset + a.Seconds}
		} else if !a.HasInner {
			quick.Action, quick.Count = a, quick.Count+1
		}
	}
	endQuick(r.Seconds)
	return spans
}

// Group is the actions that have something in common.
type Group struct {
	Name    string
	Actions []*Action
	// Seconds counts the time inside a custom resource once.
	Seconds float64
}

// ByRecipe groups the actions by recipe, in order of appearance.
func (r *Run) ByRecipe() []*Group {
	return r.groupBy(func(a *Action) string { return a.Recipe })
}

// ByType groups the actions by resource type, in order of appearance.
func (r *Run) ByType() []*Group {
	return r.groupBy(func(a *Action) string {
		kind, _, _ := strings.Cut(a.Resource, "[")
		return kind
	})
}

func (r *Run) groupBy(nameOf func(*Action) string) (groups []*Group) {
	named := map[string]*Group{}
	for _, a := range r.Actions {
		name := nameOf(a)
		group := named[name]
		if group == nil {
			group = &Group{Name: name}
			named[name], groups = group, append(groups, group)
		}
		group.Actions = append(group.Actions, a)
		if !a.HasInner {
			group.Seconds += a.Seconds
		}
	}
	return groups
}
