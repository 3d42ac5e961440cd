package format

import (
	"io"
	"sync"
	"time"

	"github.com/converge/converge/events"
)

const (
	// flushDelay is the longest that output waits in the buffer.
	flushDelay = 50 * time.Millisecond
	flushSize  = 64 << 10
)

// renderer turns events into bytes. It is never called concurrently.
type renderer interface {
	// render appends the text of e to out.
	render(out []byte, e *events.Event) []byte
	// finish appends what must end the output, even that of a run cut short.
	finish(out []byte) []byte
}

// buffered makes a renderer a [Formatter]. It writes when it has gathered
// flushSize bytes, when flushDelay has passed and when a run ends.
type buffered struct {
	mu       sync.Mutex
	w        io.Writer
	renderer renderer
	// event is the one being rendered; a pointer to Handle's argument would
	// cost an allocation.
	event   events.Event
	pending []byte
	timer   *time.Timer // nil unless a flush is due
	closed  bool
	err     error
}

func (b *buffered) Handle(e events.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || b.err != nil {
		return
	}
	b.event = e
	b.pending = b.renderer.render(b.pending, &b.event)
	if len(b.pending) >= flushSize || e.Kind == events.RunCompleted || e.Kind == events.RunFailed {
		b.flush()
	} else if b.timer == nil && len(b.pending) > 0 {
		b.timer = time.AfterFunc(flushDelay, b.flushDue)
	}
}

func (b *buffered) flushDue() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flush()
}

func (b *buffered) flush() {
	if b.timer != nil {
		b.timer.Stop()
		b.timer = nil
	}
	if b.err == nil && len(b.pending) > 0 {
		_, b.err = b.w.Write(b.pending)
	}
	b.pending = b.pending[:0]
}

func (b *buffered) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.closed = true
		b.pending = b.renderer.finish(b.pending)
		b.flush()
	}
	return b.err
}
