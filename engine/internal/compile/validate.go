package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sync/errgroup"

	"github.com/converge/converge/engine/inspect"
	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/events"
)

// watchedNode is the node variable. It notes whether the site reads the node's
// name: if not, it compiles the same for all nodes that have the same blocks.
type watchedNode struct {
	*lang.Attribute
	facts    Facts
	nameRead atomic.Bool
	// anonymous and groupsOf are set in a compile that stands for many nodes.
	anonymous bool
	groupsOf  func(node string) []string
}

func (w *watchedNode) Child(e *lang.Eval, key string) (lang.Ref, bool, lang.Errors) {
	if w.anonymous && (key == "name" || key == "groups") {
		value, errs := w.identity(e, key)
		return lang.Ref{Value: value}, true, errs
	}
	if key == "name" {
		w.nameRead.Store(true)
	}
	return w.Attribute.Child(e, key)
}

// Missing points to the fact that Chef would have had under node.
func (w *watchedNode) Missing(key string, at hcl.Range) lang.Errors {
	if slices.Contains(w.facts.Names(), key) {
		return lang.Errorf(at, "Unknown attribute", "node.%s is not set. Did you mean facts.%[1]s?", key)
	}
	return w.Attribute.Missing(key, at)
}

func (w *watchedNode) Value(e *lang.Eval) (cty.Value, lang.Errors) {
	if w.anonymous {
		return cty.DynamicVal, dependsOnNode()
	}
	w.nameRead.Store(true)
	return w.Attribute.Value(e)
}

// Validate compiles a site for every node of its inventory or, if it has none or
// oneNode is set, for options.NodeName.
func Validate(ctx context.Context, options Options, oneNode bool) (inspect.Validation, error) {
	v := &validation{index: map[string]int{}, Validation: inspect.Validation{Valid: true, Findings: []inspect.Finding{}}}
	p, readable := open(ctx, options)
	defer p.files.stop()
	if oneNode || !readable || p.inventory.Len() == 0 {
		site, err := p.conclude(readable)
		return v.result(v.add([]string{options.NodeName}, site, err))
	}
	names, err := p.inventory.Select("all")
	if err != nil {
		return v.result(err)
	}
	compileFor := func(name string) (*pass, *Site, error) {
		forNode := options
		forNode.NodeName = name
		forked := p.fork(forNode)
		forked.report(slices.Concat(p.errs, p.warnings))
		forked.muted = maps.Clone(p.muted)
		site, err := forked.conclude(true)
		return forked, site, err
	}
	var each errgroup.Group
	each.SetLimit(runtime.GOMAXPROCS(0))
	for _, alike := range p.groupAlike(names) {
		first, site, err := compileFor(alike[0])
		standsFor := len(alike)
		if first.attributes.nameRead.Load() {
			standsFor = 1
		}
		each.Go(func() error { return v.add(alike[:standsFor], site, err) })
		for _, name := range alike[standsFor:] {
			each.Go(func() error {
				_, site, err := compileFor(name)
				return v.add([]string{name}, site, err)
			})
		}
	}
	err = each.Wait()
	order := make(map[string]int, len(names))
	for i, name := range names {
		order[name] = i
	}
	for _, finding := range v.Findings {
		slices.SortFunc(finding.Nodes, func(a, b string) int { return order[a] - order[b] })
	}
	return v.result(err)
}

// groupAlike puts together the nodes that have the same blocks and groups.
func (m *manifest) groupAlike(names []string) [][]string {
	return groupBy(names, func(name string) string { return m.blocksKey(name) + strings.Join(m.inventory.Groups(name), ",") })
}

func (m *manifest) blocksKey(name string) string {
	var key []byte
	for _, b := range m.nodeBlocks[name] {
		key = fmt.Appendf(key, "%p ", b)
	}
	return string(key)
}

func groupBy(names []string, keyOf func(name string) string) (groups [][]string) {
	index := map[string]int{}
	for _, name := range names {
		key := keyOf(name)
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], name)
	}
	return groups
}

type validation struct {
	mu sync.Mutex
	inspect.Validation
	// index has the position in Findings of each place and summary.
	index map[string]int
}

// add records a compile that stands for these nodes, and returns its error if
// that is not about the site.
func (v *validation) add(nodes []string, site *Site, err error) error {
	var diagnostics []events.Diagnostic
	resources := 0
	if mistakes, ok := errors.AsType[*Error](err); ok {
		diagnostics = mistakes.Diagnostics
	} else if err != nil {
		return err
	} else {
		diagnostics = site.Warnings
		for range site.Root.All() {
			resources++
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Valid, v.Nodes, v.Resources = v.Valid && err == nil, v.Nodes+len(nodes), max(v.Resources, resources)
	for _, d := range diagnostics {
		key := fmt.Sprint(d.Position(), ":", d.Column, d.Summary)
		if d.Line == 0 {
			key += d.Detail
		}
		if _, seen := v.index[key]; !seen {
			v.index[key], v.Findings = len(v.Findings), append(v.Findings, inspect.Finding{Diagnostic: d})
		}
		v.Findings[v.index[key]].Nodes = append(v.Findings[v.index[key]].Nodes, nodes...)
	}
	return nil
}

func (v *validation) result(err error) (inspect.Validation, error) {
	slices.SortStableFunc(v.Findings, func(a, b inspect.Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	return v.Validation, err
}
