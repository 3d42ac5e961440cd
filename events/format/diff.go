package format

import (
	"fmt"
	"iter"
	"strings"
)

const (
	// longDiff is how many lines make a diff long, and diffHead is how many of
	// them are shown if it is cut.
	longDiff = 200
	diffHead = 60
)

// diffPart is what a line of a unified diff is. The values are HTML classes.
type diffPart string

const (
	diffHeader  diffPart = "header"
	diffHunk    diffPart = "hunk"
	diffAside   diffPart = "aside"
	diffContext diffPart = "context"
	diffAdded   diffPart = "added"
	diffRemoved diffPart = "removed"
)

func diffLines(diff string) iter.Seq2[diffPart, string] {
	return func(yield func(diffPart, string) bool) {
		// Within a hunk, "--- x" is the removal of "-- x", not a header.
		inHunk := false
		for line := range strings.Lines(diff) {
			part := diffContext
			switch {
			case strings.HasPrefix(line, "@@"):
				part, inHunk = diffHunk, true
			case !inHunk:
				part = diffHeader
			case line[0] == '\\':
				part = diffAside
			case line[0] == '+':
				part = diffAdded
			case line[0] == '-':
				part = diffRemoved
			}
			if !yield(part, strings.TrimSuffix(line, "\n")) {
				return
			}
		}
	}
}

func diffSize(diff string) (added, removed int) {
	for part := range diffLines(diff) {
		switch part {
		case diffAdded:
			added++
		case diffRemoved:
			removed++
		}
	}
	return added, removed
}

// diff ends a long diff with its size, since its start has left the screen.
func (p *page) diff(level int, diff string) {
	total, shown := strings.Count(diff, "\n"), 0
	cut := total > longDiff && p.cutDiffs && !p.whyRun
	for part, line := range diffLines(diff) {
		if shown++; cut && shown > diffHead {
			break
		}
		p.line(level, p.diffStyle(part), line)
	}
	if total <= longDiff {
		return
	}
	text := "end of the diff"
	if cut {
		text = counted(total-diffHead, "more line")
	}
	added, removed := diffSize(diff)
	p.line(level, p.faint, fmt.Sprintf("... %s (%d added and %d removed in all)", text, added, removed))
}

func (p *page) diffStyle(part diffPart) style {
	switch part {
	case diffHunk:
		return p.cyan
	case diffAdded:
		return p.green
	case diffRemoved:
		return p.red
	case diffContext:
		return p.plain
	}
	return p.faint
}
