package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// maxBacklog is how many bytes may wait for a reader.
	maxBacklog = 64 << 20
	// A spool writes a piece at a time, and each is a sign of life. A small one
	// is what a slow reader must take from a pipe to make room in it.
	smallPiece, largePiece = 4 << 10, 128 << 10
	// busyFactor times the patience is the wait for a reader that keeps going.
	busyFactor = 12
)

var errBehind = errors.New("its reader fell 64 MiB behind, so the output stops short")

// spool is a writer that never blocks: it queues what it is given, and writes it
// in the background.
type spool struct {
	w     io.Writer
	piece int
	// alive gets a value, if it has room, whenever a piece has been written.
	alive chan struct{}

	mu      sync.Mutex
	queue   [][]byte
	backlog int
	// emptied is closed when the queue has been written; nil while it is empty.
	emptied chan struct{}
	err     error
}

func newSpool(w io.Writer, piece int) *spool {
	return &spool{w: w, piece: piece, alive: make(chan struct{}, 1)}
}

// Write takes all of data or, after any failure, none.
func (s *spool) Write(data []byte) (int, error) {
	if err := s.keep(bytes.Clone(data)); err != nil {
		return 0, err
	}
	return len(data), nil
}

// keep queues data itself, which the caller must not use again.
func (s *spool) keep(data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && s.backlog >= maxBacklog {
		s.err = errBehind
	}
	if s.err != nil {
		return s.err
	}
	s.queue, s.backlog = slices.AppendSeq(s.queue, slices.Chunk(data, s.piece)), s.backlog+len(data)
	if s.emptied == nil {
		s.emptied = make(chan struct{})
		go s.drain()
	}
	return nil
}

func (s *spool) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) > 0 {
		piece := s.queue[0]
		s.queue[0], s.queue, s.backlog = nil, s.queue[1:], s.backlog-len(piece)
		s.mu.Unlock()
		err := s.send(piece)
		s.mu.Lock()
		if err != nil {
			s.discard(err)
		}
	}
	close(s.emptied)
	s.emptied = nil
}

func (s *spool) send(piece []byte) (err error) {
	defer contain(&err)
	_, err = s.w.Write(piece)
	select {
	case s.alive <- struct{}{}:
	default:
	}
	return err
}

// discard drops the queue and keeps the first error. The caller holds mu.
func (s *spool) discard(err error) {
	s.queue, s.backlog = nil, 0
	if s.err == nil {
		s.err = err
	}
}

// written returns a channel that is closed once the queue is empty.
func (s *spool) written() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.emptied != nil {
		return s.emptied
	}
	already := make(chan struct{})
	close(already)
	return already
}

// finish waits for the queue to be written, and returns the first failure.
func (s *spool) finish(opts Options) error {
	var gaveUp error
	select {
	case <-s.written():
	case <-opts.Interrupted:
		if await(s.written(), s.alive, opts.patience()) != nil {
			gaveUp = errors.New("its output is blocked, so the rest was dropped")
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discard(gaveUp)
	return s.err
}

// await waits for done, for as long as there are signs of life, up to a limit.
func await(done, alive <-chan struct{}, patience time.Duration) error {
	limit := time.After(busyFactor * patience)
	for {
		select {
		case <-done:
			return nil
		case <-alive:
		case <-time.After(patience):
			return fmt.Errorf("it made no progress for %s after the run", patience)
		case <-limit:
			return fmt.Errorf("it was still busy %s after the run", busyFactor*patience)
		}
	}
}

// contain turns a panic into an error, where no dispatcher is there to catch it.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it panicked: %v", cause)
	}
}
