package format

import (
	"slices"
	"strconv"
	"strings"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/internal/record"
)

const (
	// maxOpened is how many actions start expanded.
	maxOpened = 100
	// minFolded is the shortest stretch of quiet actions that starts folded.
	minFolded = 5
	// blockRows is how many rows the browser lays out at once, when they come
	// into view.
	blockRows = 100
	// eagerRows is how many rows are parsed before the page opens. The rest are in
	// noscript elements, which are mere text until the script unpacks them.
	eagerRows = 1000
)

// actions lists every action in order, under its recipe.
func (r *report) actions() {
	actions := r.run.Actions
	if len(actions) == 0 {
		return
	}
	r.put(`<form class="filter" hidden=""><input type="search" placeholder="Filter by name" aria-label="Filter by name"/>` +
		`<select aria-label="Filter by outcome"><option value="">any outcome</option>`)
	r.eachOutcome(func(outcome record.Outcome, _ int) {
		r.put(`<option value="{}">{}</option>`, outcomeClass(outcome), r.label(outcome))
	})
	r.put(`</select><button type="button" value="open">Expand</button><button type="button" value="">Collapse</button><output></output></form>` + "\n")
	stretches(actions, func(a *record.Action) string { return a.Recipe }, func(recipe []*record.Action) {
		r.put(`<div class="recipe"><h3>{}</h3><div class="rows">`+"\n", recipe[0].Recipe)
		stretches(recipe, (*record.Action).Quiet, r.rows)
		r.put("</div></div>\n")
	})
}

// stretches visits each run of neighbours that have the same key.
func stretches[Key comparable](actions []*record.Action, key func(*record.Action) Key, visit func([]*record.Action)) {
	start := 0
	for i := 1; i <= len(actions); i++ {
		if i == len(actions) || key(actions[i]) != key(actions[start]) {
			visit(actions[start:i])
			start = i
		}
	}
}

func (r *report) rows(actions []*record.Action) {
	folded := actions[0].Quiet() && len(actions) >= minFolded
	if folded {
		var count quietCount
		for _, a := range actions {
			count.add(a.Outcome == record.Skipped)
		}
		r.put(`<details class="fold"><summary>{}</summary>`, count.String())
	}
	for block := range slices.Chunk(actions, blockRows) {
		r.put(`<div class="block" style="--rows:{}">`, strconv.Itoa(len(block)))
		rows := func() {
			for _, a := range block {
				r.row(a)
			}
		}
		if block[0].Index < eagerRows {
			rows()
		} else {
			r.element("<noscript>", "</noscript>", rows)
		}
		r.put("</div>")
	}
	if folded {
		r.put("</details>\n")
	}
}

func (r *report) row(a *record.Action) {
	hasBody := len(a.Causes)+len(a.Remarks)+len(a.Changes()) > 0 ||
		a.End != nil && a.End.Error+a.End.Unknown+strings.Join(a.End.Assumptions, "") != ""
	if !hasBody {
		r.put(`<div class="row line {}" id="{}">`, outcomeClass(a.Outcome), r.anchor(a))
		r.rowTitle(a)
		r.put("</div>\n")
		return
	}
	r.put(`<details class="row {}" id="{}"`, outcomeClass(a.Outcome), r.anchor(a))
	if r.opened++; r.opened <= maxOpened || a.Outcome == record.Failed {
		r.put(` open=""`)
	}
	r.put(`><summary class="line">`)
	r.rowTitle(a)
	r.put(`</summary><div class="body">`)
	r.element("<pre>", "</pre>", func() {
		r.causes(0, a.Causes)
		r.messages(0, a.Remarks, a.Dropped)
	})
	for _, change := range a.Changes() {
		r.change(change)
	}
	r.element("<pre>", "</pre>", func() { r.ending(0, a) })
	r.put("</div></details>\n")
}

func (r *report) rowTitle(a *record.Action) {
	r.put("<b>{}</b><code", r.label(a.Outcome))
	if a.Depth > 0 {
		r.put(` class="inner" style="--depth:{}"`, strconv.Itoa(a.Depth))
	}
	detail := a.Name
	if a.Outcome == record.Skipped && a.End.Reason != "" {
		detail += " · " + a.End.Reason
	}
	took := ""
	if !r.untimed {
		took = brief(a.Seconds)
	}
	r.put(">{} <i>{}</i></code><small>{}</small>", a.Resource, detail, took)
}

func (r *report) change(change events.Change) {
	r.put("<p>{}", r.wording(change))
	if change.Opaque && r.whyRun {
		r.write(r.yellow, " "+opaqueMark)
	}
	added, removed := diffSize(change.Diff)
	if added > 0 {
		r.write(r.green, " +"+grouped(added))
	}
	if removed > 0 {
		r.write(r.red, " −"+grouped(removed))
	}
	r.put("</p>")
	r.element(`<pre class="faint">`, "</pre>", func() {
		for _, note := range change.Notes {
			r.remark(0, r.plain, "", note)
		}
	})
	r.element(`<pre class="diff">`, "</pre>", func() { r.diffBlocks(change.Diff) })
}

// diffBlocks puts neighbouring lines of a kind in one element. It leaves out the
// file names, which the summary has given.
func (r *report) diffBlocks(diff string) {
	var open diffPart
	for part, line := range diffLines(diff) {
		if part == diffHeader && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")) {
			continue
		}
		if part != open {
			if open != "" {
				r.put("</span>")
			}
			r.put(`<span class="{}">`, string(part))
			open = part
		}
		r.put("{}\n", line)
	}
	if open != "" {
		r.put("</span>")
	}
}
