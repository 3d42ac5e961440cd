package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// usage is what a process that leaks would hold ever more of.
type usage struct{ heap, goroutines, descriptors int }

func measureUsage(t *testing.T) usage {
	runtime.GC()
	runtime.GC() // The first only makes pooled memory garbage.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	return usage{int(memory.HeapAlloc), runtime.NumGoroutine(), len(descriptors)}
}

func TestRunningForEverStaysFlat(t *testing.T) {
	runs := 5000
	if testing.Short() {
		runs = 300
	}
	dir := t.TempDir()
	command := &applyCommand{}
	command.Formatter = []string{"json=" + filepath.Join(dir, "run.json")}
	command.Site, command.StateDir, command.Interval = filepath.Join(dir, "site.hcl"), filepath.Join(dir, "state"), 1
	quiet, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func(stdout, stderr *os.File) { os.Stdout, os.Stderr = stdout, stderr }(os.Stdout, os.Stderr)
	os.Stdout, os.Stderr = quiet, quiet

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var settled, last usage
	run, failures := 0, 0
	_ = command.repeat(ctx, func(ctx context.Context) error {
		// The site differs each time. Every tenth run changes a file and restarts,
		// every hundredth fails, and every hundredth does not compile.
		site := fmt.Sprintf(`
locals { token = sensitive("token-%d") }
file "conf" {
  content = "%d ${facts.os}"
  notifies "run" { resource = "execute[restart]" }
}
execute "restart" {
  command = "test %[1]d != 50 -a ${local.token}"
  action  = %[3]q
}`, run%100, run/10, map[bool]string{false: "nothing", true: "mistake"}[run%100 == 75])
		if err := os.WriteFile(command.Site, []byte(site), 0o644); err != nil {
			t.Fatal(err)
		}
		err := command.once(ctx)
		if run++; err != nil {
			failures++
		}
		switch run {
		case 100:
			settled = measureUsage(t)
		case runs:
			last = measureUsage(t)
			stop()
		}
		return err
	})

	if content, _ := os.ReadFile(filepath.Join(dir, "conf")); string(content) != fmt.Sprint((runs-1)/10, " ", runtime.GOOS) || failures != runs/50 {
		t.Errorf("after %d runs, of which %d failed, the file holds %q", run, failures, content)
	}
	t.Logf("after 100 runs %+v; after %d runs %+v", settled, runs, last)
	if last.heap > settled.heap+256<<10 || last.goroutines > settled.goroutines+2 || last.descriptors > settled.descriptors {
		t.Errorf("the process grew from %+v to %+v", settled, last)
	}
}
