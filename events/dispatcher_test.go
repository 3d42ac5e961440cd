package events_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/events"
)

func TestDispatcherDropsHandlerThatPanics(t *testing.T) {
	var got []string
	record := func(name string) events.Handler {
		return events.HandlerFunc(func(e events.Event) {
			got = append(got, name+" "+string(e.Kind))
			if name == "broken" {
				panic("boom")
			}
		})
	}
	d := events.NewDispatcher(record("first"), record("broken"), record("last"))
	d.Handle(events.Event{Kind: events.Log})
	d.Handle(events.Event{Kind: events.Warning})
	want := []string{
		"first log", "broken log", "last log", "first warning", "last warning",
		"event handler events.HandlerFunc panicked on log: boom",
	}
	if diff := cmp.Diff(want, append(got, fmt.Sprint(d.Err()))); diff != "" {
		t.Error(diff)
	}
}

func TestDispatcherStampsOnlyMissingTimes(t *testing.T) {
	var got []time.Time
	d := events.NewDispatcher(events.HandlerFunc(func(e events.Event) { got = append(got, e.Time) }))
	given := time.Unix(1, 0)
	d.Handle(events.Event{})
	d.Handle(events.Event{Time: given})
	if got[0].IsZero() || !got[1].Equal(given) {
		t.Errorf("times = %v, want now and %v", got, given)
	}
}

func TestDispatcherSerialisesSenders(t *testing.T) {
	const senders = 50
	count := 0
	d := events.NewDispatcher(events.HandlerFunc(func(events.Event) { count++ }))
	var group sync.WaitGroup
	for range senders {
		group.Go(func() { d.Handle(events.Event{}) })
	}
	group.Wait()
	if count != senders || d.Err() != nil {
		t.Errorf("handled %d events, %v; want %d", count, d.Err(), senders)
	}
}
