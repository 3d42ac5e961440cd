package resourcetest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

// Case is one use of a type. Its scripts are for [Site.Sh].
type Case struct {
	// Site is the text of site.hcl, and Files what lies beside it.
	Site  string
	Files Files
	// Setup makes the starting state, in which the site has something to change.
	Setup string
	// Check succeeds only when the machine is as the site declares.
	Check string
	// Each of Drifts undoes some of that, so that Check fails.
	Drifts []string
	// Watch has the paths, besides the site's folder, that why-run must not touch.
	Watch []string
	// AlwaysChanges is for an action that is never up to date, such as restart.
	AlwaysChanges bool
}

// Run checks that why-run changes nothing and predicts the run, that the run
// converges, that a second changes nothing, and that each drift is repaired.
func Run(t *testing.T, types []*resource.Type, c Case) *Site {
	t.Helper()
	files := Files{"site.hcl": c.Site}
	maps.Copy(files, c.Files)
	s := NewSite(t, types, files)
	if c.Check == "" {
		t.Fatal("the case has no Check")
	}
	s.Sh(c.Setup)
	s.converge(c, "from the start")
	for _, drift := range c.Drifts {
		s.Sh(drift)
		s.converge(c, "after the drift "+drift)
	}
	return s
}

func (s *Site) converge(c Case, when string) {
	t := s.t
	t.Helper()
	if !c.AlwaysChanges && s.Sh("if sh -ec "+host.Quote(c.Check)+" >/dev/null; then echo passes; fi") != "" {
		t.Fatalf("%s, Check passes before the run, so it proves nothing", when)
	}
	watched := append([]string{s.Dir, s.Options.StateDir}, c.Watch...)
	before := Snapshot(t, watched...)
	predicted := s.planConcurrently()
	if diff := cmp.Diff(before, Snapshot(t, watched...)); diff != "" {
		t.Fatalf("%s, why-run changed the machine (-before +after):\n%s", when, diff)
	}
	applied := s.Apply().OK()
	if !applied.Changed() {
		t.Fatalf("%s, the run changed nothing:\n%s", when, applied.Text())
	}
	if diff := Mispredicted(predicted, applied); diff != "" {
		t.Fatalf("%s, why-run was wrong (-predicted +real):\n%s\n%s", when, diff, predicted.Text())
	}
	s.Sh(c.Check)
	if c.AlwaysChanges {
		return
	}
	before = Snapshot(t, s.Dir)
	s.WhyRun().Unchanged()
	s.Apply().Unchanged()
	if diff := cmp.Diff(before, Snapshot(t, s.Dir)); diff != "" {
		t.Fatalf("%s, the second run touched files (-before +after):\n%s", when, diff)
	}
}

// planConcurrently makes two why-runs at once, for the race detector to watch,
// and returns the one that has the site's state.
func (s *Site) planConcurrently() Result {
	s.t.Helper()
	other := *s
	other.Options.StateDir += "-other"
	other.Options.Handlers = nil
	var second sync.WaitGroup
	second.Go(func() { other.WhyRun() })
	defer second.Wait()
	return s.WhyRun().OK()
}

// Mispredicted returns how the updates of a why-run differ from those of the
// real run, apart from the actions that it called unknown.
func Mispredicted(whyRun, applied Result) string {
	unknown := map[string]bool{}
	for _, action := range whyRun.Actions {
		if action.Unknown != "" {
			unknown[action.Resource+" "+action.Name] = true
		}
	}
	return cmp.Diff(whyRun.certainUpdates(unknown), applied.certainUpdates(unknown))
}

// certainUpdates leaves out the unknown actions, and those inside them.
func (r Result) certainUpdates(unknown map[string]bool) []string {
	updates, hiddenBelow := []string{}, math.MaxInt
	for _, action := range slices.Backward(r.Actions) {
		switch update := action.Resource + " " + action.Name; {
		case action.Depth > hiddenBelow:
		case unknown[update]:
			hiddenBelow = action.Depth
		default:
			if hiddenBelow = math.MaxInt; action.Error == "" {
				updates = append(updates, update)
			}
		}
	}
	slices.Reverse(updates)
	return updates
}

// Snapshot describes everything below the roots: kind, mode, owner, inode, time
// of modification and content.
func Snapshot(t testing.TB, roots ...string) map[string]string {
	t.Helper()
	state := map[string]string{}
	for _, root := range roots {
		must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil {
				state[path], err = describe(path, entry)
			}
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
				return nil
			}
			return err
		}))
	}
	return state
}

func describe(path string, entry fs.DirEntry) (string, error) {
	info, err := entry.Info()
	if err != nil {
		return "", err
	}
	st := info.Sys().(*syscall.Stat_t)
	text := fmt.Sprintf("%s %d:%d inode %d %s", info.Mode(), st.Uid, st.Gid, st.Ino, info.ModTime().Format("15:04:05.000000000"))
	switch {
	case info.Mode().IsRegular():
		data, err := os.ReadFile(path)
		return fmt.Sprintf("%s %.8x", text, sha256.Sum256(data)), err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return text + " -> " + target, err
	}
	return text, nil
}

// CompileExample checks that a type's documented example is a valid site. files
// has what the example refers to.
func CompileExample(t *testing.T, types []*resource.Type, documented *resource.Type, files Files) {
	t.Helper()
	s := NewSite(t, types, files)
	s.Write("site.hcl", documented.Example)
	site, err := engine.Compile(t.Context(), s.Config)
	must(t, err)
	if !slices.ContainsFunc(site.Resources(), func(d engine.Declaration) bool { return d.ID.Type == documented.Name }) {
		t.Errorf("the example of %s does not declare one", documented.Name)
	}
	if warnings := site.Warnings(); warnings != nil {
		t.Errorf("the example of %s has warnings: %v", documented.Name, warnings)
	}
}
