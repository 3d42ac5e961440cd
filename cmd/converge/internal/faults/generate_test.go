package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/converge/converge/engine/resource/resourcetest"
)

// style says what a site may have. With neither tangled nor blind, it ends in
// one state however often it is stopped and however many notifications repeat.
type style struct {
	// size is the number of top-level resources.
	size int
	// tangled lets resources share paths, fail, and notify in cycles.
	tangled bool
	// blind lets guards and properties read what commands and other resources do.
	blind bool
}

type generator struct {
	*rand.Rand
	style
	site
}

func generate(seed uint64, s style) *site {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), style: s, site: site{files: resourcetest.Files{}}}
	g.top = g.scope(nil, s.size, 0)
	for _, d := range g.all {
		for range g.IntN(4) {
			g.connect(d)
		}
	}
	return &g.site
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (g *generator) declare(parent *declaration, kind, action string) *declaration {
	d := &declaration{kind: kind, name: fmt.Sprint("r", len(g.all)), action: action, parent: parent, rank: g.IntN(100)}
	g.all = append(g.all, d)
	return d
}

func (g *generator) scope(parent *declaration, size, depth int) (scope []*declaration) {
	for range size {
		switch n := g.IntN(20); {
		case n < 3 && depth < 2:
			scope = append(scope, g.custom(parent, depth))
		case n < 8:
			scope = append(scope, g.handler(parent))
		case n < 10:
			scope = append(scope, g.command(parent))
		case n < 12:
			scope = append(scope, g.directory(parent)...)
		case n < 13:
			scope = append(scope, g.link(parent))
		case n < 15 && g.blind:
			scope = append(scope, g.reader(parent))
		default:
			scope = append(scope, g.file(parent))
		}
	}
	return scope
}

// wait makes d run only when it is notified. It ranks high, so that many can.
func (g *generator) wait(d *declaration) *declaration {
	d.waits, d.rank = true, d.rank+70
	return d.add(`action = "nothing"`)
}

func (g *generator) custom(parent *declaration, depth int) *declaration {
	d := g.declare(parent, "", "run")
	d.kind, d.body = "part_"+d.name, g.scope(d, 2+g.IntN(3), depth+1)
	if g.oneIn(4) {
		g.wait(d)
	}
	if g.oneIn(3) {
		return g.blindGuard(d)
	}
	// Once this last file is made, a run that takes over from a killed one no
	// longer reaches it, and so must find what it owes some other way.
	last := g.newFile(d, g.path())
	last.noTarget, d.body = true, append(d.body, last)
	if d.guarded = g.oneIn(2); d.guarded {
		return d.add(`not_if = host::exists(%q)`, last.mark)
	}
	last.add(`when = !host::exists(%q)`, last.mark)
	return d
}

// connect adds a notification from d to its own scope or one around it.
func (g *generator) connect(from *declaration) {
	var targets []*declaration
	for around := from; around != nil && !from.mute; around = around.parent {
		for _, to := range g.all {
			if to.parent == around.parent && !to.noTarget && (to.rank > around.rank || g.tangled && g.oneIn(12)) {
				if targets = append(targets, to); to.waits {
					targets = append(targets, to, to)
				}
			}
		}
	}
	if targets == nil {
		return
	}
	to, timing := pick(g.Rand, targets...), pick(g.Rand, "delayed", "delayed", "delayed", "immediately", "immediately", "before")
	if slices.Contains(g.edges, edge{from, to, timing}) {
		return
	}
	g.edges = append(g.edges, edge{from, to, timing})
	const block = "%s %q {\n  resource = %q\n  timing = %q\n}"
	if to.parent == from.parent && g.oneIn(3) {
		to.add(block, "subscribes", to.action, from.address(), timing)
	} else {
		from.add(block, "notifies", to.action, to.address(), timing)
	}
}
