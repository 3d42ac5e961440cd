package format

import (
	"time"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/internal/record"
)

// maxHeldSuites is how many bytes wait for the totals that go before them. A
// larger report is written as its nodes finish, and leaves the sums to its reader.
const maxHeldSuites = 4 << 20

// fleetJUnit writes a test suite for each node.
type fleetJUnit struct {
	junit
	fleet     *record.Fleet
	totals    suiteCounts
	streaming bool
}

func newFleetJUnit(_ Options, first *events.Event) renderer {
	j := &fleetJUnit{junit: junit{page{markup: true, whyRun: first.WhyRun}}}
	j.fleet = record.NewUnfoldedFleet(first, j.nodeSuite)
	return j
}

func (j *fleetJUnit) render(out []byte, e *events.Event) []byte {
	j.fleet.Add(e)
	if !j.streaming && len(j.out) > maxHeldSuites {
		j.streaming, out = true, append(out, xmlDeclaration+`<testsuites name="converge">`+"\n"...)
	}
	if j.streaming {
		out, j.out = append(out, j.out...), j.out[:0]
	}
	return out
}

func (j *fleetJUnit) finish(out []byte) []byte {
	f := j.fleet
	f.Abandon()
	// Readers reject an empty report, and one that was cut short must not pass.
	if len(f.Nodes) == 0 || f.Last == nil {
		run := &record.Run{Start: f.Start, WhyRun: f.WhyRun, Seconds: f.Seconds, Last: f.Last}
		j.runSuite(run)
		j.totals.add(suiteCounts{tests: 1, failures: failuresOutsideActions(run)})
	}
	whole := junit{page{out: out, markup: true}}
	if !j.streaming {
		whole.openReport(j.totals, f.Seconds)
	}
	return append(append(whole.out, j.out...), "</testsuites>\n"...)
}

// nodeSuite begins with a case for the node itself, which has whatever no action
// is to blame for.
func (j *fleetJUnit) nodeSuite(node *record.Node, r *record.Result) {
	run, c := r.Run, concludeNode(r)
	run.Start = j.fleet.Start.Add(time.Duration(node.Offset * float64(time.Second)))
	counts := countCases(run.Actions)
	blamed := r.Outcome == events.Failed && counts.failures > 0
	counts.tests++
	switch {
	case r.Outcome == events.Skipped:
		counts.skips++
	case c.failed() && !blamed:
		counts.failures++
	}
	j.totals.add(counts)
	j.openSuite(run, node.Name, counts, node.Seconds)

	j.put(`    <testcase classname="{}" name="run" time="{}">`, className(run, "(run)"), decimal(run.Prepared))
	explain := func() { j.resultEnding(0, r, c) }
	switch {
	case r.Outcome == events.Skipped:
		j.put(`<skipped message="{}"/>`, r.Error)
	case c.failed() && !blamed:
		j.put(`<failure type="node_{}" message="{}">`, string(r.Outcome), firstLine(cause(r)))
		explain()
		j.put("</failure>")
		explain = func() {}
	}
	j.element("<system-out>", "</system-out>", func() {
		j.line(0, j.plain, node.Name+" "+outcomeWords(r.Outcome))
		j.messages(0, run.Remarks, 0)
		explain()
		j.pendingCaveat(c)
	})
	j.put("</testcase>\n")
	for _, recipe := range run.ByRecipe() {
		j.cases(run, recipe)
	}
	j.put("  </testsuite>\n")
}
