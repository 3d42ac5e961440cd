package format

import (
	"fmt"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/internal/record"
)

const (
	// minReferred is the shortest stretch of actions that always refers to an
	// earlier group. Shorter ones do once maxRepeated bytes have been repeated.
	minReferred, maxRepeated = 5, 64 << 10
	maskLegend               = record.Placeholder + " stands for each node's own name."
)

// repeats keeps groups that differ in one file from listing all the others again.
type repeats struct {
	shown    map[*record.Action]place
	repeated int
}

type place struct {
	group *record.NodeGroup
	index int
}

// walk gives each action of g to show, except the stretches that an earlier
// group has shown, which go to refer.
func (r *repeats) walk(p *page, g *record.NodeGroup, show func(*record.Action), refer func(earlier *record.NodeGroup, text string)) {
	if r.shown == nil {
		r.shown = map[*record.Action]place{}
	}
	for i, actions := 0, g.Run.Actions; i < len(actions); {
		at, seen := r.shown[actions[i]]
		count := 1
		for seen && i+count < len(actions) && r.shown[actions[i+count]] == (place{at.group, at.index + count}) {
			count++
		}
		stretch, before := actions[i:i+count], len(p.out)
		if seen && at.group != g && (count >= minReferred || r.repeated > maxRepeated) {
			refer(at.group, reference(stretch, at.group))
		} else {
			for _, a := range stretch {
				show(a)
			}
		}
		if !seen {
			r.shown[actions[i]] = place{g, i}
		} else if count < minReferred {
			r.repeated += len(p.out) - before
		}
		i += count
	}
}

func reference(stretch []*record.Action, earlier *record.NodeGroup) string {
	what := stretch[0].Resource
	if len(stretch) > 1 {
		what = fmt.Sprintf("%d actions, %s to %s", len(stretch), what, stretch[len(stretch)-1].Resource)
	}
	return "as on " + earlier.First.Name + ": " + what
}

func concludeNode(r *record.Result) *conclusion {
	c := conclude(r.Run)
	last := *c.last
	last.Kind, last.Error, last.Counts = events.RunFailed, cause(r), r.Counts
	if r.Outcome == events.Succeeded {
		last.Kind = events.RunCompleted
	}
	c.last = &last
	return c
}

// groupFacts is such as "8 nodes: 2/50 resources updated".
func groupFacts(f *record.Fleet, g *record.NodeGroup, c *conclusion) string {
	facts := counted(len(g.Nodes), "node")
	if f.Command == "" && g.Total > 0 {
		facts += ": " + c.tally()
	}
	return facts
}

// groupOpening writes what comes before the actions of a group.
func (p *page) groupOpening(level int, g *record.NodeGroup) {
	if g.Masked {
		p.line(level, p.faint, maskLegend)
	}
	p.messages(level, g.Run.Remarks, 0)
}

// commandOutput is all that there is to show of a fleet's command.
func (p *page) commandOutput(level int, r *record.Result) {
	for _, a := range r.Run.Actions {
		p.messages(level, a.Remarks, a.Dropped)
	}
}

// resultEnding writes what comes after the actions of a node or a group.
func (p *page) resultEnding(level int, r *record.Result, c *conclusion) {
	if r.LeftOut > 0 {
		p.line(level, p.faint, fmt.Sprintf("... %d more of its actions and messages left out; -F json has them all", r.LeftOut))
	}
	p.mistakes(level, c)
	p.opaqueCaveat(level, c)
	if c.failed() {
		p.remark(level, p.outcomeStyle(r.Outcome), "", c.lastWords())
	}
}
