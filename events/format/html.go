package format

import (
	"crypto/sha256"
	_ "embed" // For the page's style and script.
	"encoding/base64"
	"strconv"

	"github.com/converge/converge/events/internal/record"
)

var (
	//go:embed html.css
	styleSheet tags
	//go:embed html.js
	script tags
)

// report writes one run on the page. The page is complete without its script,
// which adds the filter.
type report struct {
	page
	run *record.Run
	// prefix keeps the anchors of several runs apart.
	prefix string
	// opened counts the actions that are shown expanded.
	opened int
	// untimed leaves out the times of actions, which stand for several nodes.
	untimed bool
}

func newHTML(Options) renderer { return &document{write: writeHTML} }

func writeHTML(out []byte, runs record.Runs) []byte {
	title := counted(len(runs), "run")
	if len(runs) == 1 {
		title = heading(runs[0], conclude(runs[0]))
	}
	p := openHTML(out, title, "")
	for i, run := range runs {
		p.whyRun = run.WhyRun
		r := report{page: p, run: run, prefix: "r" + strconv.Itoa(i+1) + "-"}
		r.article()
		p = r.page
	}
	p.closeHTML()
	return p.out
}

func openHTML(out []byte, title string, moreStyle tags) page {
	span := func(class string) style { return style{`<span class="` + class + `">`, "</span>"} }
	p := page{out: out, markup: true, palette: palette{
		bold: span("bold"), faint: span("faint"), red: span("red"), green: span("green"),
		yellow: span("yellow"), cyan: span("cyan"), alarm: span("red bold"), listing: span("listing"),
	}}
	digest := sha256.Sum256([]byte(script))
	p.put(`<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{}'"/>
<title>{} · converge</title>
`, base64.StdEncoding.EncodeToString(digest[:]), title)
	p.put("<style>" + styleSheet + moreStyle + "</style></head><body>\n")
	return p
}

func (p *page) closeHTML() { p.put("<script>" + script + "</script></body></html>\n") }

func heading(run *record.Run, c *conclusion) string {
	if run.Node == "" {
		return c.verdict()
	}
	return c.verdict() + " on " + run.Node
}

func (r *report) article() {
	c := conclude(r.run)
	r.put("<article>")
	r.header(c)
	r.section("failures", "Failures", func() { r.failures(c) })
	r.section("warnings", "Warnings", func() {
		r.element(`<pre class="card">`, "</pre>", func() { r.messages(0, r.run.Remarks, 0) })
	})
	r.section("time", "Where the time went", r.timing)
	r.section("notifications", "Notifications", r.notifications)
	r.section("actions", "Actions", r.actions)
	r.put("</article>\n")
}

// section writes nothing unless body does.
func (r *report) section(anchor, title tags, body func()) {
	r.element(`<section id="`+tags(r.prefix)+anchor+`"><h2>`+title+"</h2>\n", "</section>\n", body)
}

func (r *report) banner(title string, c *conclusion, caveats func()) {
	class := "complete"
	if c.failed() {
		class = "failed"
	} else if c.whyRun {
		class = "predicted"
	}
	r.put(`<header class="{}"><h1>{}</h1><p class="facts"><code>{}</code><span>{}</span><span>took {}</span></p>`+"\n",
		class, title, r.run.Site, r.run.Start.Format("2 Jan 2006, 15:04:05 MST"), brief(c.last.Seconds))
	r.element(`<pre class="caveats">`, "</pre>", caveats)
	r.put("</header>\n")
}

func (r *report) header(c *conclusion) {
	r.banner(heading(r.run, c), c, func() {
		if !c.converging {
			r.line(0, r.plain, "No resource ran.")
		}
		r.caveats(c)
	})
	if len(r.run.Actions) == 0 {
		return
	}
	r.put(`<nav class="counts">`)
	r.eachOutcome(func(outcome record.Outcome, count int) {
		r.put(`<a class="{}" href="#{}actions"><b>{}</b>{}</a>`, outcomeClass(outcome), r.prefix, grouped(count), r.label(outcome))
	})
	r.put("</nav>\n")
}

// eachOutcome visits those that occurred, and always the two usual ones.
func (r *report) eachOutcome(visit func(outcome record.Outcome, count int)) {
	for _, outcome := range []record.Outcome{
		record.Failed, record.Ignored, record.Unfinished, record.Updated, record.Unknown, record.UpToDate, record.Skipped,
	} {
		if count := len(r.run.With(outcome)); count > 0 || outcome == record.Updated || outcome == record.UpToDate {
			visit(outcome, count)
		}
	}
}

func (r *report) failures(c *conclusion) {
	failed := r.run.With(record.Failed)
	r.element(`<pre class="card failed">`, "</pre>\n", func() {
		if r.mistakes(0, c); len(failed)+len(c.last.Diagnostics) == 0 {
			r.finalError(c)
		}
	})
	failed = append(failed, r.run.With(record.Ignored)...)
	r.list(len(failed), func(i int) {
		// A custom resource only passes on the failure inside it.
		if a := failed[i]; !a.HasInner || a.End.Declaration != nil {
			r.put(`<div class="card {}"><h3>`, outcomeClass(a.Outcome))
			r.link(a)
			r.put("</h3><pre>")
			r.ending(0, a)
			r.put("</pre></div>\n")
		}
	})
}

// list writes count items, and folds those past the first few.
func (r *report) list(count int, item func(i int)) {
	const shown = 8
	folded := count > shown+2
	for i := range count {
		if folded && i == shown {
			r.put(`<details class="more"><summary>{} more</summary>`, grouped(count-shown))
		}
		item(i)
	}
	if folded {
		r.put("</details>")
	}
}

func (r *report) anchor(a *record.Action) string { return r.prefix + strconv.Itoa(a.Index+1) }

func (r *report) link(a *record.Action) {
	r.put(`<a href="#{}"><code>{}</code></a> <span class="faint">{}</span>`, r.anchor(a), a.Resource, a.Name)
}

func outcomeClass(outcome record.Outcome) string {
	return [...]string{
		record.Unfinished: "unfinished", record.UpToDate: "up-to-date", record.Skipped: "skipped", record.Updated: "updated",
		record.Unknown: "unknown", record.Ignored: "ignored", record.Failed: "failed",
	}[outcome]
}

func (r *report) label(outcome record.Outcome) string {
	switch {
	case outcome == record.Updated && r.whyRun:
		return "would update"
	case outcome == record.Ignored:
		return "failed, ignored"
	case outcome == record.UpToDate:
		return "up to date"
	}
	return outcomeClass(outcome)
}

// grouped returns a count with commas between its thousands.
func grouped(count int) string {
	digits := strconv.Itoa(count)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// brief is [duration], but does not call a short time none.
func brief(seconds float64) string {
	if seconds < 0.001 {
		return "<1ms"
	}
	return duration(seconds)
}
