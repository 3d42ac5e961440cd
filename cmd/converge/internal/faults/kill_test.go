//go:build linux && (amd64 || arm64)

package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var wantKills = flag.Int("kills", 16, "how many times each test kills converge")

// reference is a site with what an undisturbed run makes of it.
type reference struct {
	site         *site
	start, end   treeState
	steps        int
	afterChanges []int
	took         time.Duration
}

func newReference(t *testing.T, s *site) reference {
	tr := newTrial(t, s)
	start, began := tr.treeState(), time.Now()
	tr.converge(fuse{})
	r := reference{s, start, tr.treeState(), tr.steps, tr.afterChanges, time.Since(began) / time.Duration(tr.failures+1)}
	tr.checkEnd(r.end)
	return r
}

// kill takes a new copy of the site through a kill for each fuse and on to its
// end. It returns how many kills came before their run was over.
func (r reference) kill(t *testing.T, fuses ...fuse) (kills int) {
	t.Run(fmt.Sprint(fuses), func(t *testing.T) {
		tr := newTrial(t, r.site)
		for _, f := range append(fuses, fuse{}) {
			if !tr.converge(f) {
				break
			}
			kills++
			tr.checkOldOrNew(r.start, r.end)
		}
		tr.checkEnd(r.end)
	})
	return kills
}

// killSites calls attack with one site after another, until there have been
// enough kills. attack returns how many it made.
func killSites(t *testing.T, firstSeed uint64, size int, attack func(t *testing.T, r reference, random *rand.Rand) int) {
	t.Parallel()
	kills, seed, skipped := 0, firstSeed, false
	// Each site brings a kill unless -run leaves it out.
	for ; kills < *wantKills && seed < firstSeed+uint64(*wantKills) && !t.Failed() && !skipped; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			defer func() { skipped = t.Skipped() }()
			kills += attack(t, newReference(t, generate(seed, style{size: size})), rand.New(rand.NewPCG(seed, 1)))
		})
	}
	t.Logf("in all: %d kills on %d sites", kills, seed-firstSeed)
}

func TestAKillAtEachStep(t *testing.T) {
	killSites(t, 1, 4, func(t *testing.T, r reference, _ *rand.Rand) (kills int) {
		for n := 1; n <= r.steps && !t.Failed(); n++ {
			// A quick run spends its few kills where most is at stake.
			if r.steps <= *wantKills || slices.Contains(r.afterChanges, n) {
				kills += r.kill(t, fuse{step: n})
			}
		}
		return kills
	})
}

// Here the run that recovers may be killed too.
func TestKillsAtRandomMoments(t *testing.T) {
	killSites(t, 1000, 9, func(t *testing.T, r reference, random *rand.Rand) (kills int) {
		for range 4 {
			fuses := make([]fuse, pick(random, 1, 1, 2, 3))
			for i := range fuses {
				// A run that recovers has less to do.
				share := random.Float64() / float64(i+1)
				fuses[i] = pick(random, fuse{step: 1 + int(share*float64(r.steps))}, fuse{after: 1 + time.Duration(share*float64(r.took))})
			}
			kills += r.kill(t, fuses...)
		}
		return kills
	})
}
