package format

import (
	"cmp"
	"sync"
	"time"

	"github.com/converge/converge/events"
)

const (
	// flushDelay is the longest that output waits in the buffer.
	flushDelay = 50 * time.Millisecond
	flushSize  = 64 << 10
	// A buffer of over maxCopied bytes, such as a fleet's report, is given away.
	maxCopied = 1 << 20
)

// renderer turns events into bytes. It is never called concurrently.
type renderer interface {
	// render appends the text of e to out.
	render(out []byte, e *events.Event) []byte
	// finish appends what must end the output, even that of a run cut short.
	finish(out []byte) []byte
}

// animated is a renderer that also writes as time passes.
type animated interface {
	// tick is called within flushDelay of an event, and then for as long as it
	// asks to be called again.
	tick(out []byte, now time.Time) (_ []byte, again bool)
}

// buffered makes a renderer a [Formatter]. It writes when it has gathered
// flushSize bytes, when flushDelay has passed and when a run ends.
type buffered struct {
	output *spool
	opts   Options

	mu       sync.Mutex
	renderer renderer
	// event is the one being rendered; a pointer to Handle's argument would
	// cost an allocation.
	event   events.Event
	pending []byte
	timer   *time.Timer // nil unless a flush is due
	closed  bool
	err     error
}

// step runs a part of the rendering, unless the formatter has stopped.
func (b *buffered) step(part func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer contain(&b.err)
	if !b.closed && b.err == nil {
		part()
	}
}

func (b *buffered) Handle(e events.Event) {
	b.step(func() {
		b.event = e
		b.pending = b.renderer.render(b.pending, &b.event)
		if len(b.pending) >= flushSize || e.Kind == events.RunCompleted || e.Kind == events.RunFailed {
			b.flush()
		}
		if b.timer == nil {
			b.timer = time.AfterFunc(flushDelay, func() { b.step(b.tick) })
		}
	})
}

func (b *buffered) tick() {
	again := false
	if r, ok := b.renderer.(animated); ok {
		b.pending, again = r.tick(b.pending, time.Now())
	}
	b.flush()
	if again {
		b.timer.Reset(flushDelay)
	} else {
		b.timer = nil
	}
}

func (b *buffered) flush() {
	if len(b.pending) > maxCopied {
		b.err, b.pending = b.output.keep(b.pending), nil
	} else if len(b.pending) > 0 {
		_, b.err = b.output.Write(b.pending)
	}
	b.pending = b.pending[:0]
}

// end hands the last of the output to the spool.
func (b *buffered) end() error {
	b.step(func() {
		b.closed = true
		b.err = b.output.keep(b.renderer.finish(b.pending))
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}

func (b *buffered) Close() error { return cmp.Or(b.end(), b.output.finish(b.opts)) }
