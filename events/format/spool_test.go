package format

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestAwait(t *testing.T) {
	for _, test := range []struct {
		// The reader shows a sign of life each second while it is busy.
		busy, doneAfter, waited time.Duration
		want                    string
	}{
		{busy: time.Hour, doneAfter: 50 * time.Second, waited: 50 * time.Second, want: "<nil>"},
		{busy: 0, doneAfter: time.Hour, waited: 5 * time.Second, want: "it made no progress for 5s after the run"},
		{busy: 20 * time.Second, doneAfter: time.Hour, waited: 25 * time.Second, want: "it made no progress for 5s after the run"},
		{busy: time.Hour, doneAfter: time.Hour, waited: time.Minute, want: "it was still busy 1m0s after the run"},
	} {
		synctest.Test(t, func(t *testing.T) {
			done, alive := make(chan struct{}), make(chan struct{}, test.busy/time.Second)
			time.AfterFunc(test.doneAfter, func() { close(done) })
			for at := time.Second; at <= test.busy; at += time.Second {
				time.AfterFunc(at, func() { alive <- struct{}{} })
			}
			start := time.Now()
			if got := fmt.Sprint(await(done, alive, Options{}.patience())); got != test.want || time.Since(start) != test.waited {
				t.Errorf("%+v: %s after %s", test, got, time.Since(start))
			}
		})
	}
}
