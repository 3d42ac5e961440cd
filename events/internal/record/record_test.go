package record_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/internal/record"
)

// recorder sends events with a clock of its own.
type recorder struct {
	record.Runs
	now time.Time
}

func (r *recorder) send(e events.Event) {
	e.Time = r.now
	r.Add(&e)
}

func (r *recorder) update(resource string, seconds int, causes ...events.Cause) {
	r.send(events.Event{Kind: events.ResourceActionStart, Resource: resource, Causes: causes})
	r.now = r.now.Add(time.Duration(seconds) * time.Second)
	r.send(events.Event{Kind: events.ResourceUpdated, Seconds: float64(seconds)})
}

func TestChains(t *testing.T) {
	var r recorder
	r.update("stop", 0, events.Cause{Resource: "conf", Timing: "before"})
	r.update("conf", 0)
	r.update("check", 0, events.Cause{Resource: "conf", Timing: "immediately"})
	r.update("mail", 0, events.Cause{Resource: "conf", Timing: "delayed", Replayed: true})
	r.update("reload", 0, events.Cause{Resource: "conf", Timing: "delayed"}, events.Cause{Resource: "check", Timing: "delayed"})
	r.update("check", 0, events.Cause{Resource: "reload", Timing: "delayed"})
	var got []string
	for _, link := range r.Runs[0].Chains() {
		line := strings.Repeat("  ", link.Step) + link.Resource + " from"
		for _, sender := range link.From {
			if sender.Action != nil {
				line += fmt.Sprint(" ", sender.Action.Index)
			}
		}
		got = append(got, line)
	}
	if diff := cmp.Diff([]string{"stop from 1", "check from 1", "  reload from 1 2", "    check from 4", "mail from"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTimeline(t *testing.T) {
	var r recorder
	for i, seconds := range []int{1, 2, 300, 1, 200, 100, 1} {
		r.update(string(rune('a'+i)), seconds)
	}
	var got []string
	for _, span := range r.Runs[0].Timeline(2) {
		name := fmt.Sprint(span.Count, " actions")
		if span.Action != nil {
			name = span.Action.Resource
		}
		got = append(got, fmt.Sprintf("%s %g+%g", name, span.Offset, span.Seconds))
	}
	if diff := cmp.Diff([]string{"2 actions 0+3", "c 3+300", "d 303+1", "e 304+200", "2 actions 504+101"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheLatestOutputIsKept(t *testing.T) {
	var r recorder
	r.send(events.Event{Kind: events.ResourceActionStart})
	for i := range 1001 {
		r.send(events.Event{Kind: events.ResourceOutput, Message: fmt.Sprint(i)})
	}
	if a := r.Runs[0].Actions[0]; a.Dropped != 800 || len(a.Remarks) != 201 || a.Remarks[0].Message != "800" {
		t.Errorf("dropped %d and kept %d, from %s", a.Dropped, len(a.Remarks), a.Remarks[0].Message)
	}
}
