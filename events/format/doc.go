package format

import (
	"fmt"
	"io"

	"github.com/converge/converge/events"
)

// doc renders a run as an outline: recipes, their actions, what each changed.
//
// Until a run has failed, doc's own words never include "error:", which people
// and scripts search for. A failed action may yet be retried or ignored.
type doc struct {
	page
	terminal bool

	node, recipe string
	whyRun       bool
	// converging says that the compile is over.
	converging bool
	// level is how many actions are open.
	level int
	// last is the kind of the last event that was shown. With midLine, it tells
	// what the open line holds.
	last events.Kind
	// progress is the last percentage shown for the open action.
	progress int
	// opaque counts the predicted changes that later resources cannot see.
	opaque int
	// failureShown and shown keep the summary from repeating a failure in full.
	failureShown bool
	shown        map[string]bool
}

func newDoc(w io.Writer, opts Options) Formatter {
	d := &doc{page: page{palette: newPalette(opts)}, terminal: opts.Terminal, shown: map[string]bool{}}
	return &buffered{w: w, renderer: d}
}

func (d *doc) render(out []byte, e *events.Event) []byte {
	d.out = out
	switch e.Kind {
	case events.RunStarted:
		*d = doc{page: d.page, terminal: d.terminal, node: e.NodeName, whyRun: e.WhyRun, shown: map[string]bool{}}
	case events.LockWaiting:
		d.remark(0, d.yellow, "", e.Message)
	case events.ConvergeStart:
		d.convergeStart(e)
	case events.ResourceActionStart:
		d.actionStart(e)
	case events.ResourceUpToDate, events.ResourceSkipped, events.ResourceUpdated, events.ResourceFailed:
		d.actionEnd(e)
	case events.ResourceRetrying:
		d.retrying(e)
	case events.ResourceUpdateProgress:
		d.showProgress(e.Progress)
	case events.ResourceOutput:
		d.quote(d.level+1, e.Message)
	case events.Log:
		d.log(e)
	case events.Warning:
		d.warning(e)
	case events.RunCompleted, events.RunFailed:
		d.summary(e)
	}
	if len(d.out) > len(out) {
		d.last = e.Kind
	}
	return d.out
}

func (d *doc) finish(out []byte) []byte {
	d.out = out
	d.end()
	return d.out
}

func (d *doc) convergeStart(e *events.Event) {
	d.converging = true
	text := "Converging " + counted(e.Total, "resource")
	if d.node != "" {
		text += " on " + d.node
	}
	if d.whyRun {
		text += " (why-run: nothing will be changed)"
	}
	d.line(0, d.bold, text)
}

// messageLevel is the indentation of a message: under its action, if any.
func (d *doc) messageLevel() int {
	if d.level == 0 {
		return 0
	}
	return d.level + 1
}

func (d *doc) log(e *events.Event) {
	switch e.Level {
	case "debug":
	case "", "info":
		d.remark(d.messageLevel(), d.plain, "[info] ", e.Message)
	case "warn":
		d.remark(d.messageLevel(), d.yellow, "[warn] ", e.Message)
	default:
		d.remark(d.messageLevel(), d.red, "["+e.Level+"] ", e.Message)
	}
}

func (d *doc) warning(e *events.Event) {
	if len(e.Diagnostics) == 0 {
		d.remark(d.messageLevel(), d.yellow, "warning: ", e.Message)
	}
	for _, diagnostic := range e.Diagnostics {
		diagnostic.Warning = true
		d.diagnostic(d.messageLevel(), diagnostic, "")
	}
}

// showProgress redraws one line on a terminal; elsewhere it writes a line for
// each quarter.
func (d *doc) showProgress(percent int) {
	const quarter = 25
	switch {
	case !d.terminal && percent/quarter == d.progress/quarter:
		return
	case d.terminal && d.midLine && d.last == events.ResourceUpdateProgress:
		d.out, d.midLine = append(d.out, '\r'), false
	}
	d.progress = percent
	d.begin(d.level + 1)
	d.write(d.faint, fmt.Sprintf("%3d%% done", percent))
	if !d.terminal {
		d.end()
	}
}
