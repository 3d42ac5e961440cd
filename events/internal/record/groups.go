package record

import (
	"cmp"
	"slices"

	"github.com/converge/converge/events"
)

// Result is what a node did, and how it ended.
type Result struct {
	// Run is empty if the node never began one.
	Run     *Run
	Outcome events.Outcome
	Error   string
	// Doing is what a node that timed out was doing, such as "compiling".
	Doing string
	events.Counts
	// LeftOut counts the actions and messages that there was no room for.
	LeftOut int
}

// NodeGroup is the nodes that have the same result. The times in that result are
// those of any one node, and it has no quiet actions. An action that several
// groups have is the same pointer in each.
type NodeGroup struct {
	*Result
	Nodes []*Node
	// Masked says that the nodes differ by their own names, for which the result
	// has [Placeholder].
	Masked bool
	// First is the node that started first.
	First *Node
}

type groups struct {
	all             []*NodeGroup
	literal, masked map[uint64]*NodeGroup
	actions         map[actionKey]*Action
}

// actionKey has the outcome since a custom resource may change that of an inner action.
type actionKey struct {
	digest  uint64
	outcome Outcome
}

func newGroups() groups {
	return groups{literal: map[uint64]*NodeGroup{}, masked: map[uint64]*NodeGroup{}, actions: map[actionKey]*Action{}}
}

// add reports whether the result is a new one, and so is kept. A group's second
// node decides whether it is masked: where all nodes mention db1, so does db1.
func (gs *groups) add(node *Node, result *Result, d digest) (kept bool) {
	g := gs.literal[d.literal]
	if g == nil || g.Masked {
		if g = gs.masked[d.masked]; g != nil && !g.Masked && len(g.Nodes) > 1 {
			g = nil
		} else if g != nil && !g.Masked {
			g.Masked = true
			(&mask{name: g.Nodes[0].Name}).result(g.Result)
		}
	}
	if kept = g == nil; kept {
		g = &NodeGroup{Result: result, First: node}
		result.Run.Actions, result.Run.open = mapped(result.Run.Actions, gs.shared), nil
		gs.all, gs.literal[d.literal], gs.masked[d.masked] = append(gs.all, g), g, g
	}
	if node.index < g.First.index {
		g.First = node
	}
	node.Group, g.Nodes = g, append(g.Nodes, node)
	return kept
}

func (gs *groups) shared(a *Action) *Action {
	key := actionKey{a.digest, a.Outcome}
	if gs.actions[key] == nil {
		gs.actions[key] = a
	}
	return gs.actions[key]
}

// Groups returns those of an outcome, the largest first.
func (f *Fleet) Groups(outcome events.Outcome) []*NodeGroup {
	found := slices.DeleteFunc(slices.Clone(f.groups.all), func(g *NodeGroup) bool { return g.Outcome != outcome })
	slices.SortFunc(found, func(a, b *NodeGroup) int { return cmp.Or(len(b.Nodes)-len(a.Nodes), a.First.index-b.First.index) })
	return found
}

// Range returns the names of the group as a node range.
func (g *NodeGroup) Range() string {
	names := make([]string, len(g.Nodes))
	for i, node := range g.Nodes {
		names[i] = node.Name
	}
	return NodeRange(names)
}
