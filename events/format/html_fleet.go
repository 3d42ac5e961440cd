package format

import (
	"cmp"
	_ "embed" // For the page's style.
	"slices"
	"strconv"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/internal/record"
)

//go:embed html_fleet.css
var fleetStyleSheet tags

const (
	// maxNodeBars is the largest fleet in which every node has a named bar.
	maxNodeBars = 40
	// maxOpenGroups is how many groups of each outcome start expanded.
	maxOpenGroups = 4
)

// fleetReport writes a fleet as one page.
type fleetReport struct {
	report
	fleet   *record.Fleet
	repeats repeats
	anchors map[*record.NodeGroup]string
	rows    int
}

func newFleetHTML(_ Options, first *events.Event) renderer {
	return &fleetReport{fleet: record.NewFleet(first), anchors: map[*record.NodeGroup]string{}}
}

func (r *fleetReport) render(out []byte, e *events.Event) []byte {
	r.fleet.Add(e)
	return out
}

func (r *fleetReport) finish(out []byte) []byte {
	f := r.fleet
	f.Abandon()
	c := concludeFleet(f)
	title := c.verdict() + ": " + strconv.Itoa(f.Outcomes[events.Succeeded]) + " of " + counted(len(f.Nodes), "node") + " succeeded"
	r.report = report{page: openHTML(slices.Grow(out, f.Kept()), title, fleetStyleSheet), run: &record.Run{Site: cmp.Or(f.Command, f.Site), Start: f.Start, Seconds: f.Seconds}, untimed: true}
	r.whyRun = f.WhyRun
	r.put("<article>")
	r.banner(title, c, func() { r.fleetCaveats(f, c) })
	worstFirst := slices.DeleteFunc(nodeOutcomes(), func(o events.Outcome) bool { return f.Outcomes[o] == 0 })
	slices.Reverse(worstFirst)
	r.element(`<nav class="counts">`, "</nav>\n", func() {
		for _, o := range worstFirst {
			r.put(`<a class="{}" href="#{}"><b>{}</b>{}</a>`, string(o), string(o), grouped(f.Outcomes[o]), outcomeWords(o))
		}
	})
	r.section("time", "Timeline", r.timeline)
	for _, outcome := range worstFirst {
		groups := f.Groups(outcome)
		r.put(`<section id="{}" class="outcome"><h2>{}</h2>`+"\n", string(outcome), outcomeWords(outcome))
		r.list(len(groups), func(i int) { r.group(groups[i], i < maxOpenGroups) })
		r.put("</section>\n")
	}
	r.put("</article>\n")
	r.closeHTML()
	return r.out
}

func (r *fleetReport) groupAnchor(g *record.NodeGroup) string {
	if r.anchors[g] == "" {
		r.anchors[g] = "g" + strconv.Itoa(len(r.anchors)+1)
	}
	return r.anchors[g]
}

// timeline names every node of a small fleet. A large one is drawn as the places
// of its window, and only the slowest are named.
func (r *fleetReport) timeline() {
	f := r.fleet
	ran := slices.DeleteFunc(slices.Clone(f.Nodes), func(n *record.Node) bool { return n.Outcome == events.Skipped })
	if len(ran) == 0 || f.Seconds == 0 {
		return
	}
	r.put(`<div class="card chart nodes">`)
	r.axis()
	if len(ran) > maxNodeBars {
		r.put(`<div><span class="faint">{} nodes</span><span class="lanes" style="--lanes:{}">`, grouped(len(ran)), strconv.Itoa(f.Lanes))
		for _, n := range ran {
			r.put(`<a class="{}" href="#{}" title="{}: {}, {}" style="--lane:{};--from:{}%;width:{}%"></a>`, string(n.Outcome), r.groupAnchor(n.Group),
				n.Name, outcomeWords(n.Outcome), brief(n.Seconds), strconv.Itoa(n.Lane), r.percent(n.Offset), r.percent(n.Seconds))
		}
		r.put("</span></div><h3>Slowest</h3>\n")
		slices.SortStableFunc(ran, func(a, b *record.Node) int { return cmp.Compare(b.Seconds, a.Seconds) })
		ran = ran[:maxSlowActions]
	}
	for _, n := range ran {
		r.bar(string(n.Outcome), n.Offset, n.Seconds, func() {
			r.put(`<a href="#{}"><code>{}</code></a> <span class="faint">{}</span>`, r.groupAnchor(n.Group), n.Name, outcomeWords(n.Outcome))
		})
	}
	r.put("</div>\n")
}

func (r *fleetReport) group(g *record.NodeGroup, open bool) {
	c := concludeNode(g.Result)
	r.put(`<details class="card group {}" id="{}"`, string(g.Outcome), r.groupAnchor(g))
	if open {
		r.put(` open=""`)
	}
	r.put(`><summary><code>{}</code> <span class="faint">{}</span></summary>`, g.Range(), groupFacts(r.fleet, g, c))
	r.element("<pre>", "</pre>", func() { r.groupOpening(0, g) })
	if r.fleet.Command != "" {
		r.element(`<pre class="output">`, "</pre>", func() { r.commandOutput(0, g.Result) })
	} else {
		r.element(`<div class="rows">`, "</div>", func() {
			r.repeats.walk(&r.page, g, r.groupRow, func(earlier *record.NodeGroup, text string) {
				r.put(`<p class="same"><a href="#{}">{}</a></p>`, r.groupAnchor(earlier), text)
			})
		})
	}
	r.element("<pre>", "</pre>", func() { r.resultEnding(0, g.Result, c) })
	r.put("</details>\n")
}

// groupRow numbers the rows anew, since groups share their actions.
func (r *fleetReport) groupRow(a *record.Action) {
	numbered := *a
	numbered.Index = r.rows
	r.rows++
	r.row(&numbered)
}
