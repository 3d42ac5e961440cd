//go:build linux && (amd64 || arm64)

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
)

// No kill can show what a power cut would undo, so these tests read the order of
// the real command's system calls.

var (
	stagingName = regexp.MustCompile(regexp.QuoteMeta(stagingPrefix) + `.*`)
	// housekeeping matches the steps on which no promise rests.
	housekeeping = regexp.MustCompile(`^(await|mkdir state|remove state/pending.new|\w+ state/(lock|staging))$`)
)

// stepsOf applies a site and returns its steps, as "sync site/f". It is killed
// instead of the step killAt.
func stepsOf(t *testing.T, s *resourcetest.Site, killAt string) (steps []string) {
	t.Helper()
	result := traceApply(t, s, 0, func(taken step) bool {
		path, _ := filepath.Rel(filepath.Dir(s.Dir), taken.path)
		line := strings.TrimSpace(taken.op + " " + stagingName.ReplaceAllString(path, "STAGED"))
		if !housekeeping.MatchString(line) {
			steps = append(steps, line)
		}
		return line != killAt
	})
	if result.killed != (killAt != "") || result.failed != result.killed {
		t.Fatalf("the run ended with %+v", result)
	}
	return steps
}

func checkSteps(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(strings.Split(strings.Join(want, ", "), ", "), got); diff != "" {
		t.Errorf("the steps (-want +got):\n%s", diff)
	}
}

func file(name string, lines ...string) string {
	return fmt.Sprintf("file %q {\ncontent = \"new\"\nbackup = 0\n%s\n}\n", name, strings.Join(lines, "\n"))
}

const (
	restart        = "execute \"restart\" {\ncommand = \"true\"\naction = \"nothing\"\n}\n"
	notifyRestart  = `notifies "run" { resource = "execute[restart]" }`
	stage          = "create site/STAGED, write site/STAGED"
	newJournal     = "create state/pending.new, write state/pending.new, sync state/pending.new, rename state/pending, sync state, sync ."
	holdInJournal  = "write state/pending, sync state/pending"
	releaseJournal = "write state/pending"
	removeJournal  = "remove state/pending, sync state"
)

func TestTheOrderOfWritesAndSyncs(t *testing.T) {
	owned := fmt.Sprintf("owner = \"%d\"\nmode = \"0640\"", os.Geteuid())
	for name, c := range map[string]struct {
		site string
		want []string
	}{
		"the journal, then the file, then its target": {
			file("old", owned, notifyRestart, `verify = "true"`) + restart,
			[]string{
				newJournal, holdInJournal,
				stage, "chown site/STAGED, chmod site/STAGED, start, sync site/STAGED, rename site/old, sync site",
				"start", releaseJournal, removeJournal,
			},
		},
		"new files are synced before the next command, and at the end": {
			file("a") + file("b") + `execute "true" {}` + "\n" + file("c"),
			[]string{
				stage, "rename site/a", stage, "rename site/b", "sync site/a, sync site, sync site/b", "start",
				stage, "rename site/c, sync site/c, sync site",
			},
		},
		"and before a guard": {
			file("a") + `log "l" { only_if = "true" }`, []string{stage, "rename site/a, sync site/a, sync site, start"},
		},
		"a new file that the next run may not compare is synced at once": {
			file("a", `action = "create_if_missing"`) + file("b", `not_if = host::exists("b")`) + `file "c" { content = try(host::read("c"), "new") }`,
			[]string{
				stage, "sync site/STAGED, rename site/a", stage, "sync site/STAGED, rename site/b", stage, "sync site/STAGED, rename site/c", "sync site",
			},
		},
		"a new mode is synced too": {
			"file \"old\" { mode = \"0600\" }", []string{"chmod site/old, sync site, sync site/old"},
		},
		"a notification stays until its target's changes are synced": {
			"notify_group \"g\" {\naction = \"run\"\nnotifies \"create\" { resource = \"file[a]\" }\n}\n" + file("a", `action = "nothing"`),
			[]string{newJournal, holdInJournal, stage, "sync site/STAGED, rename site/a, sync site", releaseJournal, removeJournal},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := resourcetest.NewSite(t, nil, resourcetest.Files{"site.hcl": c.site, "old": "old"})
			checkSteps(t, stepsOf(t, s, ""), c.want...)
		})
	}
}

func TestManyNewFilesAreSyncedTogether(t *testing.T) {
	s := resourcetest.NewSite(t, nil, resourcetest.Files{"site.hcl": file("f", "for_each = range(100)", `name = "f${each.value}"`) + `execute "true" {}`})
	steps := stepsOf(t, s, "")
	checkSteps(t, steps[slices.Index(steps, "rename site/f99")+1:], "syncfs site/f0, start")
}

func TestEntriesOfAKilledRunAreSyncedBeforeTheyAreReliedOn(t *testing.T) {
	s := resourcetest.NewSite(t, nil, resourcetest.Files{"site.hcl": file("a", notifyRestart) + restart})
	stepsOf(t, s, "sync state/pending")
	checkSteps(t, stepsOf(t, s, ""),
		"sync state, sync state/pending", stage, "rename site/a, sync site/a, sync site, start", releaseJournal, removeJournal)
}
