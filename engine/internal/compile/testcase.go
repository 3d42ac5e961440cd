package compile

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/converge/converge/engine/inspect"
	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/events"
)

// testCase is a test block: the node that it imagines, and what it expects.
type testCase struct {
	block    *block
	cookbook string

	RunList               []string
	NodeName, Environment string
	Facts, Attributes     map[string]any
	DataBags              map[string]any
	Secrets               map[string]string
	host                  stubHost
	// Fails, if set, is text that the compile must fail with.
	Fails string
}

// Test runs the test blocks in the tests folders of a site and of its cookbooks,
// those that selected accepts. It reads nothing of the machine. Its error is an
// [*Error] if the tests themselves have mistakes.
func Test(ctx context.Context, options Options, selected func(name, file string) bool) ([]inspect.TestResult, error) {
	options.Facts, options.NodeName = newStubFacts(defaultTestNode, nil), defaultTestNode
	p, readable := open(ctx, options)
	defer p.files.stop()
	var cases []*testCase
	if readable {
		cases = p.readTests()
	}
	if _, err := p.outcome(); err != nil {
		return nil, err
	}
	var results []inspect.TestResult
	for _, c := range cases {
		if !selected(c.block.label(), c.block.at.Filename) {
			continue
		}
		failures := c.run(ctx, options, p.files.source(c.block.at.Filename))
		if err := context.Cause(ctx); err != nil {
			return results, err
		}
		results = append(results, inspect.TestResult{Name: c.block.label(), Position: position(c.block.at), Failures: failures})
	}
	return results, nil
}

const defaultTestNode = "test"

func (p *pass) readTests() (cases []*testCase) {
	cookbooks := []*cookbook{p.own}
	for _, name := range p.cookbookNames() {
		if c, err := p.cookbook(name); err == nil && !slices.Contains(cookbooks, c) {
			cookbooks = append(cookbooks, c)
		}
	}
	for _, c := range cookbooks {
		names, err := p.files.walk(path.Join(c.dir, "tests"), ".hcl")
		p.report(lang.Located(err, flagRange(), "Cannot read the tests"))
		for _, name := range names {
			if file := p.parse(name); file != nil {
				p.conforms(file, shape{noun: "a file of tests", blocks: []string{"test"}})
				for _, b := range file.blocks {
					cases = append(cases, p.readTest(b, c))
				}
			}
		}
	}
	return cases
}

func (p *pass) readTest(b *block, c *cookbook) *testCase {
	t := &testCase{block: b, cookbook: c.name, NodeName: defaultTestNode, Attributes: map[string]any{}}
	p.conforms(b, shape{
		noun: "a test", labelled: true, blocks: []string{"expect", "assert"},
		arguments: []string{"run_list", "node_name", "environment", "facts", "attributes", "data_bags", "secrets", "files", "commands", "fails"},
	})
	scope := (*lang.Scope)(nil).InCookbook(c)
	if !read(p, b, "run_list", scope, &t.RunList) && c != p.own {
		t.RunList = []string{c.name}
	}
	read(p, b, "node_name", scope, &t.NodeName)
	read(p, b, "environment", scope, &t.Environment)
	read(p, b, "secrets", scope, &t.Secrets)
	read(p, b, "files", scope, &t.host.files)
	read(p, b, "commands", scope, &t.host.commands)
	read(p, b, "fails", scope, &t.Fails)
	for name, target := range map[string]*map[string]any{"facts": &t.Facts, "attributes": &t.Attributes, "data_bags": &t.DataBags} {
		// As any, since decoding a map would drop its nulls.
		var given any
		if read(p, b, name, scope, &given) && read(p, b, name, scope, target) {
			*target = given.(map[string]any)
		}
	}
	if len(b.blocks) == 0 && t.Fails == "" {
		p.errorf(b.at, "Empty test", "It has no expect or assert block and no fails, so it could never fail.")
	}
	for _, inner := range b.blocks {
		p.checkExpectation(inner)
	}
	return t
}

// run compiles the site as the test imagines it, and returns what is not as
// expected. source is the text of the test's file.
func (t *testCase) run(ctx context.Context, options Options, source []byte) []events.Diagnostic {
	options.test, options.Facts = t, newStubFacts(t.NodeName, t.Facts)
	options.NodeName, options.Environment, options.RunList = t.NodeName, t.Environment, t.RunList
	p, readable := open(ctx, options)
	defer p.files.stop()
	p.files.remember(t.block.at.Filename, source)
	site, err := p.conclude(readable)

	mistakes, _ := errors.AsType[*Error](err)
	check := &examination{pass: p.newPass(ctx, Moment{}), host: &t.host}
	switch {
	case t.Fails == "" && mistakes != nil:
		return mistakes.Diagnostics
	case t.Fails != "" && err == nil:
		check.errorf(t.block.placeOf("fails"), "The compile did not fail", "It should have failed with %q.", t.Fails)
	case err != nil && !strings.Contains(err.Error(), t.Fails):
		check.errorf(t.block.placeOf("fails"), "The compile failed in another way", "It should have failed with %q, and said: %s", t.Fails, err)
	case err == nil:
		c, _ := site.cookbook(t.cookbook) // The test was found there.
		check.examine(t.block, c.scope())
	}
	return p.diagnostics(check.errs)
}
