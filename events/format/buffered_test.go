package format_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/events"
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
			for _, e := range action("", "file[x]", "create", updated(events.Change{Summary: "create x"})) {
				f.Handle(e)
			}
		}
		if err := f.Close(); err != nil || len(writes) != 2 {
			t.Errorf("%d writes, %v; want 2", len(writes), err)
		}
		if diff := cmp.Diff(strings.Repeat("  * file[x] action create\n    - create x\n", actions), strings.Join(writes, "")); diff != "" {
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

func TestPanickingWriterIsReported(t *testing.T) {
	for _, name := range format.Names() {
		err := successfulRun().send(newFormatter(t, name, writerFunc(func([]byte) (int, error) { panic("no ink") }), format.Options{}))
		if got := fmt.Sprint(err); got != "it panicked: no ink" {
			t.Errorf("%s: Close() = %s", name, got)
		}
	}
}

func TestBlockedWriter(t *testing.T) {
	flood := started(false, 1)
	megabyte := events.Event{Kind: events.Log, Message: strings.Repeat("x", 1<<20)}
	for range 70 {
		flood = append(flood, megabyte)
	}
	for name, test := range map[string]struct {
		run       run
		interrupt bool
		want      string
	}{
		"is waited for":            {run: successfulRun(), want: "<nil>"},
		"is left after interrupt":  {run: successfulRun(), interrupt: true, want: "its output is blocked, so the rest was dropped"},
		"has a limit to its queue": {run: flood, want: "its reader fell 64 MiB behind, so the output stops short"},
	} {
		t.Run(name, func(t *testing.T) {
			// In the bubble, a Handle that waited for the writer would be a deadlock.
			synctest.Test(t, func(t *testing.T) {
				resume, interrupted := make(chan struct{}), make(chan struct{})
				f := newFormatter(t, "json", writerFunc(func(data []byte) (int, error) {
					<-resume
					return len(data), nil
				}), format.Options{Interrupted: interrupted})
				for _, e := range test.run {
					f.Handle(e)
				}
				if test.interrupt {
					close(interrupted)
				}
				time.AfterFunc(time.Hour, func() { close(resume) })
				if got := fmt.Sprint(f.Close()); got != test.want {
					t.Errorf("Close() = %s, want %s", got, test.want)
				}
				<-resume
			})
		})
	}
}
