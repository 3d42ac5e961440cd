package format_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/events/format"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestRunningActionShows(t *testing.T) {
	// The bubble's clock is fake, and a flush that never comes is a deadlock.
	synctest.Test(t, func(t *testing.T) {
		writes := make(chan string, 4)
		f := newFormatter(t, "doc", writerFunc(func(data []byte) (int, error) {
			writes <- string(data)
			return len(data), nil
		}), format.Options{})
		var got []string
		for _, name := range []string{"execute[a]", "execute[b]"} {
			f.Handle(action("", name, "run")[0])
			got = append(got, <-writes)
		}
		if err := f.Close(); err != nil {
			t.Fatal(err)
		}
		want := []string{"  * execute[a] action run", "\n  * execute[b] action run", "\n"}
		if diff := cmp.Diff(want, append(got, <-writes)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestWritesAreBatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes []string
		f := newFormatter(t, "doc", writerFunc(func(data []byte) (int, error) {
			writes = append(writes, string(data))
			return len(data), nil
		}), format.Options{})
		const actions = 3000
		for range actions {
			for _, e := range action("", "file[x]", "create", upToDate()) {
				f.Handle(e)
			}
		}
		if err := f.Close(); err != nil || len(writes) != 2 {
			t.Errorf("%d writes, %v; want 2", len(writes), err)
		}
		if diff := cmp.Diff(strings.Repeat("  * file[x] action create (up to date)\n", actions), strings.Join(writes, "")); diff != "" {
			t.Error(diff)
		}
	})
}

func TestWriteErrorSilences(t *testing.T) {
	for _, name := range format.Names() {
		writes := 0
		f := newFormatter(t, name, writerFunc(func([]byte) (int, error) {
			writes++
			return 0, io.ErrClosedPipe
		}), format.Options{})
		for _, e := range successfulRun().then(failedRun()...) {
			f.Handle(e)
		}
		if err := errors.Join(f.Close(), f.Close()); !errors.Is(err, io.ErrClosedPipe) || writes != 1 {
			t.Errorf("%s: %d writes, Close() = %v; want 1 write and its error", name, writes, err)
		}
	}
}
