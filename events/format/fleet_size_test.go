package format_test

import (
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

// firstRun creates 50 files, of which the first own have the node's name in them.
func firstRun(i, own int) member {
	name, files := fmt.Sprint("cn", i+1), make([]run, 50)
	for n := range files {
		owner := "all"
		if n < own {
			owner = name
		}
		files[n] = written(fmt.Sprint("/etc/", n), owner+strings.Repeat(" setting", 25))
	}
	return converged(name, files...)
}

// flood prints a MiB that no other node does.
func flood(i int) member {
	name, lines := fmt.Sprint("cn", i+1), make([]string, 256)
	line := name + strings.Repeat("x", 4<<10)
	for n := range lines {
		lines[n] = line
	}
	return executed(name, "", lines...)
}

func TestAFloodIsBounded(t *testing.T) {
	for _, name := range []string{"doc", "html", "junit"} {
		var out strings.Builder
		f := newFormatter(t, name, &out, format.Options{})
		for e := range rolling(false, 41, 8, func(i int) member {
			if i == 40 {
				return executed("last", "exit status 1", "the cause")
			}
			return flood(i)
		}) {
			f.Handle(e)
		}
		if err := f.Close(); err != nil || out.Len() > 12<<20 || !strings.Contains(out.String(), "lines left out") || !strings.Contains(out.String(), "the cause") {
			t.Errorf("%s: %v, with %d bytes", name, err, out.Len())
		}
	}
}

// BenchmarkFleet includes making the events. Its heap is the most that was in use,
// garbage included.
func BenchmarkFleet(b *testing.B) {
	for _, load := range []struct {
		name string
		size int
		node func(int) member
	}{
		{"alike", 1000, func(i int) member { return firstRun(i, 0) }},
		{"one-differs", 1000, func(i int) member { return firstRun(i, 1) }},
		{"all-differ", 1000, func(i int) member { return firstRun(i, 50) }},
		{"flood", 1000, flood},
		{"mixed", 3000, mixed},
		{"mixed", 30_000, mixed},
	} {
		for _, name := range []string{"doc", "html", "json", "junit"} {
			b.Run(fmt.Sprint(load.name, "/", load.size, "/", name), func(b *testing.B) {
				runtime.GC()
				heap, most := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, uint64(0)
				measure := func() {
					metrics.Read(heap)
					most = max(most, heap[0].Value.Uint64())
				}
				for b.Loop() {
					f := newFormatter(b, name, io.Discard, format.Options{})
					for e := range rolling(false, load.size, 64, load.node) {
						if f.Handle(e); e.Kind == events.NodeFinished {
							measure()
						}
					}
					if err := f.Close(); err != nil {
						b.Fatal(err)
					}
					measure()
				}
				b.ReportMetric(float64(most>>20), "heap-MiB")
			})
		}
	}
}
