package runner

import (
	"sync/atomic"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/internal/state"
)

// watchedReader is the machine as the host:: functions see it. It counts their
// reads of files.
type watchedReader struct {
	*host.Reader
	reads       atomic.Int64
	secretPaths *state.SecretPaths
}

func (w *watchedReader) HeldSecret(path string) bool {
	info, err := w.Stat(path)
	return err == nil && w.secretPaths.Has(info.Path)
}

func (w *watchedReader) Exists(path string) (bool, error) {
	w.reads.Add(1)
	return w.Reader.Exists(path)
}

func (w *watchedReader) ReadFile(path string) ([]byte, error) {
	w.reads.Add(1)
	return w.Reader.ReadFile(path)
}

func (w *watchedReader) Glob(pattern string) ([]string, error) {
	w.reads.Add(1)
	return w.Reader.Glob(pattern)
}

// watchReads returns a function to call after the site's guards or expressions
// are evaluated. If they ran a command, it may have changed anything. In why-run
// a command sees no predicted change, and a read of a file no opaque one.
func (r *runner) watchReads(ex *execution) (done func()) {
	commands, reads := r.Host.Commands(), r.reader.reads.Load()
	return func() {
		ran := r.Host.Commands() != commands
		if ran {
			r.expire()
		}
		if ran && r.forecast.changed {
			ex.assume("the changes above do not affect its guard or host::output, which saw the machine as it is now")
		} else if r.forecast.opaque && r.reader.reads.Load() != reads {
			ex.assume("the opaque changes above do not affect what it read with host::")
		}
	}
}

// expire forgets all that was read, after something that may have changed it.
func (r *runner) expire() {
	r.Host.Expire()
	r.ahead.discard()
}
