package events

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Handler receives the events of a run in order, one at a time. The run waits
// for Handle to return. A handler must not modify the slices in an event.
type Handler interface {
	Handle(Event)
}

// HandlerFunc makes a function a [Handler].
type HandlerFunc func(Event)

// Handle calls f.
func (f HandlerFunc) Handle(e Event) { f(e) }

// Dispatcher sends each event to its handlers, in the order they were given.
// It is safe for concurrent use.
type Dispatcher struct {
	mu       sync.Mutex
	handlers []Handler
	err      error
}

// NewDispatcher returns a dispatcher that feeds handlers.
func NewDispatcher(handlers ...Handler) *Dispatcher {
	return &Dispatcher{handlers: slices.Clone(handlers)}
}

// Handle stamps e with the time, unless it has one, and passes it on. A
// handler that panics gets no more events; [Dispatcher.Err] reports it.
func (d *Dispatcher) Handle(e Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	for i, handler := range d.handlers {
		if handler != nil {
			d.deliver(i, &e)
		}
	}
}

func (d *Dispatcher) deliver(i int, e *Event) {
	defer func() {
		if cause := recover(); cause != nil {
			d.err = errors.Join(d.err, fmt.Errorf("event handler %T panicked on %s: %v", d.handlers[i], e.Kind, cause))
			d.handlers[i] = nil
		}
	}()
	d.handlers[i].Handle(*e)
}

// Err reports the handlers that panicked.
func (d *Dispatcher) Err() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.err
}
