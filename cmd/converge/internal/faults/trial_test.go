//go:build linux && (amd64 || arm64)

package faults

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
)

const stagingPrefix = ".converge-"

// fuse says when to kill: instead of the step-th step from now, over however
// many runs fail first, or some time into the next run. The zero fuse never does.
type fuse struct {
	step  int
	after time.Duration
}

// trial takes one copy of a site from its starting state to its end state.
type trial struct {
	*resourcetest.Site
	t    *testing.T
	site *site
	// steps and failures count over all runs.
	steps, failures int
	// afterChanges has the number of each step that follows a change to the tree.
	afterChanges []int
	history      strings.Builder
}

func newTrial(t *testing.T, s *site) *trial {
	tr := &trial{Site: s.install(t), t: t, site: s}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("runs:\n%s", &tr.history)
		}
	})
	return tr
}

// converge runs until a run succeeds or is killed, and reports which.
func (tr *trial) converge(f fuse) (killed bool) {
	log, err := os.OpenFile(tr.Path(ledger), os.O_WRONLY|os.O_APPEND, 0)
	must(tr.t, err)
	defer log.Close()
	for {
		var last step
		result := traceApply(tr.t, tr.Site, f.after, func(s step) bool {
			tr.steps++
			if f.step--; f.step == 0 {
				last = s
				return false
			}
			path, inSite := strings.CutPrefix(s.path, tr.Dir+"/")
			if inSite && !strings.HasPrefix(s.op, "sync") && !strings.Contains(path, stagingPrefix) {
				tr.afterChanges = append(tr.afterChanges, tr.steps+1)
				_, err := fmt.Fprintln(log, path)
				must(tr.t, err)
			}
			return true
		})
		fmt.Fprintf(&tr.history, "%s--- killed: %t %v\n", result.output, result.killed, last)
		if result.killed || !result.failed {
			return result.killed
		}
		if tr.failures++; tr.failures > len(tr.site.flaky) {
			tr.t.Fatalf("%d runs failed, and only %d commands are flaky", tr.failures, len(tr.site.flaky))
		}
	}
}

// treeState describes each path in the tree by its kind, mode and content.
type treeState map[string]string

func (tr *trial) treeState() treeState {
	state, root := treeState{}, os.DirFS(tr.Dir)
	must(tr.t, fs.WalkDir(root, tree, func(path string, entry fs.DirEntry, err error) error {
		must(tr.t, err)
		info, err := entry.Info()
		must(tr.t, err)
		var content string
		if info.Mode().IsRegular() {
			content = fmt.Sprintf("%d bytes, %.8x", info.Size(), sha256.Sum256([]byte(tr.Read(path))))
		} else if !info.IsDir() {
			content, err = fs.ReadLink(root, path)
		}
		state[path] = info.Mode().String() + " " + content
		return err
	}))
	return state
}

func (tr *trial) checkOldOrNew(start, end treeState) {
	now := tr.treeState()
	for _, path := range slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(start))) {
		if now[path] != start[path] && now[path] != end[path] && !strings.Contains(path, stagingPrefix) {
			tr.t.Fatalf("after the kill %s is %q, neither the old %q nor the new %q", path, now[path], start[path], end[path])
		}
	}
}

// checkEnd checks all that must hold once a run has succeeded.
func (tr *trial) checkEnd(end treeState) {
	tr.checkNotifications()
	must(tr.t, filepath.WalkDir(filepath.Dir(tr.Dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), stagingPrefix) {
			tr.t.Errorf("the staging file %s remains", path)
		}
		return err
	}))
	for _, name := range []string{"pending", "pending.new", "staging"} {
		if text, err := os.ReadFile(filepath.Join(tr.Options.StateDir, name)); err == nil {
			tr.t.Errorf("the state directory still has %s:\n%s", name, text)
		}
	}
	if diff := cmp.Diff(end, tr.treeState()); diff != "" {
		tr.t.Errorf("the end state (-undisturbed +this):\n%s", diff)
	}
}

// checkNotifications reads from the ledger that each target ran after the last
// change of its notifier or, for the timing before, ahead of the first.
func (tr *trial) checkNotifications() {
	lines := strings.Fields(tr.Read(ledger))
	for _, e := range tr.site.edges {
		first, last, marks := -1, -1, e.from.marks()
		for i, line := range lines {
			if slices.Contains(marks, line) {
				if last = i; first < 0 {
					first = i
				}
			}
		}
		span := lines[last+1:]
		if e.timing == "before" && first >= 0 {
			span = lines[:first]
		}
		if witness := e.to.witness(); first >= 0 && witness != "" && !slices.Contains(span, witness) {
			tr.t.Errorf("the notification of %s by %s (%s) was lost; the ledger: %s", e.to.address(), e.from.address(), e.timing, lines)
		}
	}
}
