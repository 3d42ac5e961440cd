package format

import (
	"github.com/converge/converge/events"
	"github.com/converge/converge/events/internal/record"
)

const marksPerLine = 72

// minimal renders a character for each action, and then what changed or failed.
type minimal struct {
	page
	runs  record.Runs
	marks int
}

func newMinimal(opts Options) renderer { return &minimal{page: page{palette: newPalette(opts)}} }

func (m *minimal) render(out []byte, e *events.Event) []byte {
	m.out = out
	if ended := m.runs.Add(e); ended != nil {
		m.mark(ended.Outcome)
	}
	run := m.runs[len(m.runs)-1]
	switch e.Kind {
	case events.RunStarted:
		m.whyRun, m.marks = e.WhyRun, 0
	case events.LockWaiting:
		m.remark(0, m.yellow, "", e.Message)
	case events.ConvergeStart:
		m.opening(e.Total, run.Node)
	case events.RunCompleted, events.RunFailed:
		m.report(run)
		m.runs = nil
	}
	return m.out
}

func (m *minimal) finish(out []byte) []byte {
	m.out = out
	m.end()
	return m.out
}

func (m *minimal) mark(outcome record.Outcome) {
	if m.marks%marksPerLine == 0 {
		m.begin(0)
	}
	m.marks++
	switch outcome {
	case record.Updated:
		m.write(m.green, "U")
	case record.Unknown:
		m.write(m.yellow, "?")
	case record.Skipped:
		m.write(m.faint, "S")
	case record.Ignored:
		m.write(m.yellow, "I")
	case record.Failed:
		m.write(m.alarm, "F")
	default:
		m.write(m.plain, ".")
	}
}

func (m *minimal) report(run *record.Run) {
	if run.Converging {
		m.blankLine()
	}
	before := m.lines
	m.messages(0, run.Remarks, 0)
	for _, a := range run.Actions {
		m.action(a)
	}
	if m.lines > before {
		m.blankLine()
	}
	m.conclusion(conclude(run))
}

// action writes a without its diffs, notes and routine messages, if anything is
// left to say.
func (m *minimal) action(a *record.Action) {
	var alerts []events.Event
	for _, e := range a.Remarks {
		if e.Kind == events.Log && e.Level != "" && e.Level != "info" {
			alerts = append(alerts, e)
		}
	}
	if len(alerts) == 0 && (a.End == nil || a.Outcome == record.Skipped) {
		return
	}
	m.title(a.Depth, a.Resource, a.Name)
	m.causes(a.Depth+1, a.Causes)
	m.messages(a.Depth+1, alerts, 0)
	for _, change := range a.Changes() {
		m.changeSummary(a.Depth+1, change)
	}
	m.ending(a.Depth+1, a)
	m.end()
}
