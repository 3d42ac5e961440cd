package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/converge/converge/events"
)

// Omission is the kind of a remark whose Message says what is missing there.
const Omission events.Kind = "omission"

const (
	// tailLines are kept of an output that has no room, since its end tells most.
	tailLines = 5
	// maxUnfoldedOutput limits each node where all of them are written out.
	maxUnfoldedOutput = 64 << 10
)

// liveOutput gathers neighbouring lines, which would be far larger as events.
type liveOutput struct {
	head []byte
	tail []string
	// skipped counts the lines between the two.
	skipped int
	// size is what the node's output has taken so far.
	size int
}

func (t *tracker) addOutput(line string) {
	// What is left of the JSON around a line allows for the markup that it gets.
	const envelope = 48
	o, size := &t.output, t.note(&events.Event{Kind: events.ResourceOutput, Message: line})-envelope
	if len(o.tail) == 0 && (t.fleet.each == nil || o.size < maxUnfoldedOutput) && t.account.take(size, false) {
		o.head, o.size = append(append(o.head, line...), '\n'), o.size+size
		return
	}
	if len(o.tail) == tailLines {
		o.tail, o.skipped = slices.Delete(o.tail, 0, 1), o.skipped+1
	}
	o.tail = append(o.tail, clipped(line, maxAbridged))
}

func (t *tracker) flushOutput() {
	o := &t.output
	if len(o.head)+len(o.tail) == 0 {
		return
	}
	remark := func(kind events.Kind, text string) { t.run.add(&events.Event{Kind: kind, Message: text}) }
	if len(o.head) > 0 {
		remark(events.ResourceOutput, string(o.head))
	}
	// The first tail is free, so that every node can show how a command ended.
	tail := strings.Join(o.tail, "\n") + "\n"
	switch {
	case len(o.tail) == 0:
	case t.hasTail && !t.account.take(2*eventSize+len(tail), false):
		t.leftOut++
	default:
		if o.skipped > 0 {
			remark(Omission, fmt.Sprintf("%d of the lines left out", o.skipped))
		}
		remark(events.ResourceOutput, tail)
		t.hasTail = true
	}
	*o = liveOutput{size: o.size}
}
