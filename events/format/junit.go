package format

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/converge/converge/events/internal/record"
)

// junit writes a test suite for each recipe, with a case for each action. It
// keeps to the schema of Jenkins's xUnit plugin, which is the strictest reader.
type junit struct{ page }

func newJUnit(Options) renderer { return &document{write: writeJUnit} }

func writeJUnit(out []byte, runs record.Runs) []byte {
	j := junit{page{out: out, markup: true}}
	tests, failures, seconds := 0, 0, 0.0
	for _, run := range runs {
		tests, seconds = tests+len(run.Actions)+1, seconds+run.Seconds
		failures += len(run.With(record.Failed)) + failuresOutsideActions(run)
	}
	j.openReport(suiteCounts{tests: tests, failures: failures}, seconds)
	for _, run := range runs {
		j.whyRun = run.WhyRun
		j.runSuite(run)
		for _, recipe := range run.ByRecipe() {
			j.recipeSuite(run, recipe)
		}
	}
	j.put("</testsuites>\n")
	return j.out
}

// failuresOutsideActions is 1 if the run failed and no action is to blame.
func failuresOutsideActions(run *record.Run) int {
	if conclude(run).failed() && len(run.With(record.Failed)) == 0 {
		return 1
	}
	return 0
}

const xmlDeclaration = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"

type suiteCounts struct{ tests, failures, skips int }

func (c *suiteCounts) add(more suiteCounts) {
	c.tests, c.failures, c.skips = c.tests+more.tests, c.failures+more.failures, c.skips+more.skips
}

func countCases(actions []*record.Action) suiteCounts {
	var count [record.Failed + 1]int
	for _, a := range actions {
		count[a.Outcome]++
	}
	return suiteCounts{len(actions), count[record.Failed], count[record.Skipped] + count[record.Ignored] + count[record.Unfinished]}
}

func (j *junit) openReport(counts suiteCounts, seconds float64) {
	j.put(xmlDeclaration+`<testsuites name="converge" tests="{}" failures="{}" errors="0" time="{}">`+"\n",
		strconv.Itoa(counts.tests), strconv.Itoa(counts.failures), decimal(seconds))
}

func (j *junit) openSuite(run *record.Run, name string, counts suiteCounts, seconds float64) {
	j.put(`  <testsuite name="{}" hostname="{}" timestamp="{}" tests="{}" failures="{}" errors="0" skipped="{}" time="{}">`+"\n",
		name, run.Node, run.Start.UTC().Format("2006-01-02T15:04:05"),
		strconv.Itoa(counts.tests), strconv.Itoa(counts.failures), strconv.Itoa(counts.skips), decimal(seconds))
}

// className has one dot, after the node, since readers split a class at its dots.
func className(run *record.Run, name string) string {
	return strings.ReplaceAll(cmp.Or(run.Node, "localhost"), ".", "_") + "." + strings.ReplaceAll(name, ".", "_")
}

func recipeName(recipe *record.Group) string { return cmp.Or(recipe.Name, "(no recipe)") }

// runSuite has one case, for the compile and whatever else is not an action. So
// a failed run never passes, and no report is empty, which readers reject.
func (j *junit) runSuite(run *record.Run) {
	c, failures := conclude(run), failuresOutsideActions(run)
	j.openSuite(run, "(run)", suiteCounts{tests: 1, failures: failures}, run.Prepared)
	j.put(`    <testcase classname="{}" name="run" time="{}">`, className(run, "(run)"), decimal(run.Prepared))
	if failures > 0 {
		j.put(`<failure type="run_failed" message="{}">`, firstLine(c.last.Error))
		j.conclusion(c)
		j.put("</failure>")
	}
	j.element("<system-out>", "</system-out>", func() {
		j.messages(0, run.Remarks, 0)
		if failures == 0 {
			j.conclusion(c)
		}
	})
	j.put("</testcase>\n  </testsuite>\n")
}

func (j *junit) recipeSuite(run *record.Run, recipe *record.Group) {
	j.openSuite(run, recipeName(recipe), countCases(recipe.Actions), recipe.Seconds)
	j.cases(run, recipe)
	j.put("  </testsuite>\n")
}

func (j *junit) cases(run *record.Run, recipe *record.Group) {
	class := className(run, recipeName(recipe))
	// Some readers keep only one case of a name.
	seen := make(map[string]int, len(recipe.Actions))
	for _, a := range recipe.Actions {
		name := a.Resource + " " + a.Name
		if seen[name]++; seen[name] > 1 {
			name += " (" + strconv.Itoa(seen[name]) + ")"
		}
		seconds := a.Seconds
		if a.HasInner {
			seconds = 0 // Readers add up the cases.
		}
		j.put(`    <testcase classname="{}" name="{}" time="{}">`, class, name, decimal(seconds))
		j.result(a)
		j.put("</testcase>\n")
	}
}

func (j *junit) result(a *record.Action) {
	switch a.Outcome {
	case record.Failed:
		j.put(`<failure type="resource_failed" message="{}">`, firstLine(a.End.Error))
		j.ending(0, a)
		j.put("</failure>")
	case record.Ignored:
		j.put(`<skipped message="failed (ignored): {}"/>`, firstLine(a.End.Error))
	case record.Skipped:
		j.put(`<skipped message="{}"/>`, skipped(a.End.Reason))
	case record.Unfinished:
		j.put(`<skipped message="unfinished"/>`)
	}
	j.element("<system-out>", "</system-out>", func() {
		j.story(0, a)
		if a.Outcome != record.Failed {
			j.ending(0, a)
		}
	})
}

// decimal has three places, the most that the schema allows.
func decimal(number float64) string { return strconv.FormatFloat(number, 'f', 3, 64) }
