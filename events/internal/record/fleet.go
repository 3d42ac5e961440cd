package record

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/converge/converge/events"
)

// Fleet is what the events of a fleet run have said so far. Times on it and on
// its nodes are by the controller's clock, and those in a node's Run by the node's.
type Fleet struct {
	Site   string
	WhyRun bool
	Start  time.Time
	// Size is how many nodes were announced.
	Size int
	// Seconds is the time from the first event to the controller's latest.
	Seconds float64
	// Command is set once a node shows that the job is one command.
	Command string
	// Nodes are in the order that they started or were skipped.
	Nodes    []*Node
	Outcomes map[events.Outcome]int
	Finished int
	// Lanes is the most nodes that ran at once.
	Lanes int
	// Last is the fleet's own last event, or nil if the events stopped short.
	Last *events.Event

	// each, if set, takes the nodes as they finish, and nothing is folded.
	each      func(*Node, *Result)
	running   map[string]*tracker
	freeLanes []int
	budget    budget
	groups    groups
	seed      maphash.Seed
	scratch   []byte
}

// Node is one node of a fleet.
type Node struct {
	Name string
	// Outcome is empty while it runs.
	Outcome         events.Outcome
	Offset, Seconds float64
	// Lane is a place in the window, which no other node had at the same time.
	Lane int
	// Group is set once it has finished, in a fleet that folds.
	Group *NodeGroup

	index int
}

// NewFleet starts a record that folds the results of nodes into [Fleet.Groups].
func NewFleet(first *events.Event) *Fleet {
	return &Fleet{
		Site: first.Path, WhyRun: first.WhyRun, Start: first.Time, Size: first.Nodes, Outcomes: map[events.Outcome]int{},
		running: map[string]*tracker{}, budget: newBudget(first.Nodes), groups: newGroups(), seed: maphash.MakeSeed(),
	}
}

// NewUnfoldedFleet starts a record that gives each node's result to each, with
// its quiet actions too, and then forgets it.
func NewUnfoldedFleet(first *events.Event, each func(*Node, *Result)) *Fleet {
	f := NewFleet(first)
	f.each = each
	return f
}

// Add records e. It returns the node that e finishes, if any.
func (f *Fleet) Add(e *events.Event) *Node {
	if e.Node == "" || e.Kind == events.NodeStarted || e.Kind == events.NodeFinished {
		f.Seconds = max(f.Seconds, e.Time.Sub(f.Start).Seconds())
	}
	if e.Node == "" {
		if e.Kind == events.RunCompleted || e.Kind == events.RunFailed {
			f.Last = new(*e)
		}
		return nil
	}
	t := f.running[e.Node]
	if t == nil {
		t = f.start(e.Node)
	}
	if e.Kind != events.NodeFinished {
		t.add(e)
		return nil
	}
	f.finish(t, e)
	return t.node
}

func (f *Fleet) start(name string) *tracker {
	node := &Node{Name: name, Offset: f.Seconds, Lane: f.Lanes, index: len(f.Nodes)}
	if last := len(f.freeLanes) - 1; last >= 0 {
		node.Lane, f.freeLanes = f.freeLanes[last], f.freeLanes[:last]
	} else {
		f.Lanes++
	}
	t := &tracker{fleet: f, node: node, run: &Run{Node: name, WhyRun: f.WhyRun}, account: account{budget: &f.budget}}
	f.Nodes, f.running[name] = append(f.Nodes, node), t
	return t
}

func (f *Fleet) finish(t *tracker, e *events.Event) {
	node := t.node
	node.Outcome, node.Seconds = e.Outcome, e.Seconds
	delete(f.running, node.Name)
	f.freeLanes = append(f.freeLanes, node.Lane)
	f.Outcomes[e.Outcome]++
	f.Finished++

	result := t.result(e)
	if f.each != nil {
		f.each(node, result)
	}
	if f.each != nil || !f.groups.add(node, result, t.digest) {
		t.account.release()
	}
}

// Abandon fails the nodes that are still running, when the events stop short.
func (f *Fleet) Abandon() {
	for _, t := range f.oldestFirst() {
		f.finish(t, &events.Event{Outcome: events.Failed, Error: CutShort, Seconds: f.Seconds - t.node.Offset})
	}
}

func (f *Fleet) oldestFirst() []*tracker {
	return slices.SortedFunc(maps.Values(f.running), func(a, b *tracker) int { return cmp.Compare(a.node.index, b.node.index) })
}

// Running returns how many nodes have started and not finished.
func (f *Fleet) Running() int { return len(f.running) }

// Straggler is a node that is still running.
type Straggler struct {
	*Node
	// Doing is its current resource, or such as "compiling".
	Doing string
}

// Stragglers returns up to limit nodes, the longest running first.
func (f *Fleet) Stragglers(limit int) (stragglers []Straggler) {
	for _, t := range f.oldestFirst()[:min(limit, len(f.running))] {
		stragglers = append(stragglers, Straggler{t.node, t.doing(t.run.current())})
	}
	return stragglers
}
