package format

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/converge/converge/events/internal/record"
)

const (
	maxSlowActions = 8
	maxGroups      = 6
)

func (r *report) timing() {
	run := r.run
	if len(run.Actions) == 0 || run.Seconds == 0 {
		return
	}
	preparing := "Compile"
	if run.Waited {
		preparing = "Wait for the lock, and compile"
	}
	r.put(`<div class="card chart">`)
	r.axis()
	r.bar("phase", 0, run.Prepared, func() { r.put("{}", preparing) })
	for _, span := range run.Timeline(maxSlowActions) {
		if span.Action != nil {
			r.bar(outcomeClass(span.Action.Outcome), span.Offset, span.Seconds, func() { r.link(span.Action) })
		} else {
			r.bar("quick", span.Offset, span.Seconds, func() { r.write(r.faint, grouped(span.Count)+" quick actions") })
		}
	}
	r.put("</div>\n")
	r.element(`<div class="totals">`, "</div>\n", func() {
		r.totals("By recipe", run.ByRecipe())
		r.totals("By type", run.ByType())
	})
}

// totals charts the groups that took longest, if there is a choice.
func (r *report) totals(title string, groups []*record.Group) {
	// A custom type has no time of its own.
	groups = slices.DeleteFunc(groups, func(g *record.Group) bool { return g.Seconds == 0 })
	if len(groups) < 2 {
		return
	}
	slices.SortStableFunc(groups, func(a, b *record.Group) int { return cmp.Compare(b.Seconds, a.Seconds) })
	r.put(`<div class="card chart"><h3>{}</h3>`, title)
	for _, group := range groups[:min(len(groups), maxGroups)] {
		r.bar("phase", 0, group.Seconds, func() {
			r.put(`<code>{}</code> <span class="faint">×{}</span>`, group.Name, grouped(len(group.Actions)))
		})
	}
	r.put("</div>")
}

func (r *report) axis() {
	r.put(`<div class="axis"><span></span><span><i>0</i><i>{}</i></span></div>`, brief(r.run.Seconds))
}

func (r *report) percent(seconds float64) string { return decimal(100 * seconds / r.run.Seconds) }

// bar draws a stretch of time, on a track that is as long as the run.
func (r *report) bar(class string, offset, seconds float64, label func()) {
	r.put(`<div class="{}"><span>`, class)
	label()
	r.put(`</span><span class="track"><i style="--from:{}%;width:{}%"></i></span><small>{}</small></div>`+"\n",
		r.percent(offset), r.percent(seconds), brief(seconds))
}

// notifications draws each notified action beside its senders, and indents it
// under the notified action that set it off.
func (r *report) notifications() {
	links := r.run.Chains()
	r.element(`<div class="card chains">`, "</div>\n", func() {
		r.list(len(links), func(i int) {
			link := links[i]
			r.put(`<div class="link" style="--depth:{}"><div>`, strconv.Itoa(link.Step))
			r.list(len(link.From), func(i int) { r.sender(link.From[i]) })
			r.put(`</div><div class="target {}">`, outcomeClass(link.Outcome))
			r.link(link.Action)
			r.put(" <b>{}</b></div></div>\n", r.label(link.Outcome))
		})
	})
}

func (r *report) sender(sender record.Sender) {
	r.put(`<div class="sender">`)
	if sender.Action != nil {
		r.put(`<a href="#{}"><code>{}</code></a>`, r.anchor(sender.Action), sender.Resource)
	} else {
		r.put("<code>{}</code>", sender.Resource)
	}
	r.put("<small>{}</small></div>", timing(sender.Cause))
}
