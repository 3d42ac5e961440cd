package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
)

var wantSites = flag.Int("sites", 12, "how many sites of each style why-run is tried on")

func TestWhyRunChangesNothingAndPredictsTheRun(t *testing.T) {
	sites := *wantSites
	if testing.Short() {
		sites /= 3
	}
	for name, s := range map[string]style{
		"plain": {size: 8}, "tangled": {size: 8, tangled: true}, "blind": {size: 8, blind: true}, "both": {size: 8, tangled: true, blind: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var total tally
			for seed := range uint64(sites) {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { tryWhyRun(t, seed, s, &total) })
			}
			t.Logf("in all: %d why-runs on %s sites, %d with notifications pending; %d matched the real run to its end", total.runs, name, total.pending, total.exact)
		})
	}
}

// tally counts the why-runs, those that began with pending notifications, and
// those that matched the real run to its end.
type tally struct{ runs, pending, exact int }

func tryWhyRun(t *testing.T, seed uint64, s style, total *tally) {
	generated, random := generate(seed, s), rand.New(rand.NewPCG(seed, 2))
	site := generated.install(t)
	// The flaky commands stop this run, and leave notifications in the journal.
	pending := generated.flaky != nil && site.Apply().Pending > 0
	for _, name := range generated.flaky {
		site.Write(tried+"/"+name, "")
	}
	for round := range 2 {
		if round > 0 {
			script := drift(generated, random)
			t.Log("drift:", script)
			site.Sh(script)
		}
		before := resourcetest.Snapshot(t, site.Dir, site.Options.StateDir)
		predicted := site.WhyRun()
		if diff := cmp.Diff(before, resourcetest.Snapshot(t, site.Dir, site.Options.StateDir)); diff != "" {
			t.Fatalf("why-run changed the machine (-before +after):\n%s", diff)
		}
		applied := site.Apply()
		if applied.Total == 0 {
			t.Fatalf("nothing ran:\n%s", applied.Text())
		}
		want, got := newCourse(predicted), newCourse(applied)
		switch at := want.leaves(got); {
		case at < 0:
			total.exact++
		case !generated.disclosed(want, got, at, s):
			t.Fatalf("why-run was wrong without saying that it might be, at line %d (-predicted +real):\n%s\nwhy-run:\n%s\nreal:\n%s",
				at, cmp.Diff(want.lines(), got.lines()), predicted.Text(), applied.Text())
		}
		if total.runs++; pending {
			total.pending++
		}
		pending = applied.Pending > 0
	}
}

// drift returns a script that spoils some of what the site manages.
func drift(s *site, random *rand.Rand) string {
	script := []string{"set +e"}
	for _, path := range append(slices.Clone(s.paths), tree+"/by-*") {
		if random.IntN(3) == 0 {
			script = append(script, "p="+path+"; "+pick(random,
				"rm -rf $p", "rm -rf $p", "test -f $p && echo drift >> $p", "chmod 711 $p",
				"test -e $p && mv $p $p.moved && ln -s ${p##*/}.moved $p",
			))
		}
	}
	return strings.Join(append(script, "true"), "\n")
}
