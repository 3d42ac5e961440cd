package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/converge/converge/engine/inspect"
	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/events"
)

// Warnings returns what is suspect in the site, but does not stop it.
func (s *Site) Warnings() []events.Diagnostic { return s.compiled.Warnings }

// CustomTypes describes the custom resources of the cookbooks that were loaded.
func (s *Site) CustomTypes() []resource.Description { return s.compiled.CustomTypes() }

// Declaration is a resource of the collection.
type Declaration struct {
	ID      resource.ID
	Actions []string
	// Depth counts the custom resources around it.
	Depth int
	// Recipe is "nginx::ssl", or the site file's name.
	Recipe string
}

// Resources returns the collection in order. The resources inside a custom
// resource follow it.
func (s *Site) Resources() (list []Declaration) {
	for r := range s.compiled.Root.All() {
		list = append(list, Declaration{r.ID, slices.Clone(r.Actions), r.Collection.Depth(), r.Recipe()})
	}
	return list
}

// ExplainResource tells of every resource with an address, such as
// "service[nginx]": its place, properties and notifications.
func (s *Site) ExplainResource(ctx context.Context, address string) (all []inspect.Resource, _ error) {
	s.running.Lock()
	defer s.running.Unlock()
	found, err := s.compiled.Lookup(address)
	for _, r := range found {
		all = append(all, s.compiled.Explain(ctx, r))
	}
	return all, err
}

// ExplainAttribute returns the value and the definitions of an attribute, such
// as node.nginx.port or node.sites["a.example"].root.
func (s *Site) ExplainAttribute(ctx context.Context, path string) (inspect.Attribute, error) {
	s.running.Lock()
	defer s.running.Unlock()
	if path != "node" && !strings.HasPrefix(path, "node.") && !strings.HasPrefix(path, "node[") {
		path = "node." + path
	}
	return s.compiled.ExplainAttribute(ctx, path)
}

// Validate compiles a site for every node of its inventory, with this machine's
// facts. If there is no inventory, or config names a node, it is for one node.
// Mistakes in the site are findings, and not an error.
func Validate(ctx context.Context, config Config) (inspect.Validation, error) {
	_, options, err := config.compileOptions()
	if err != nil {
		return inspect.Validation{}, err
	}
	return compile.Validate(ctx, options, config.NodeName != "")
}

// Test runs the test blocks of a site and its cookbooks, without touching the
// machine. selected, if not nil, chooses them by name and file. A test gives its
// own node, so of config only Path, FS, Types and Functions count. A test that
// fails is a result; mistakes in the tests are a [*CompileError].
func Test(ctx context.Context, config Config, selected func(name, file string) bool) ([]inspect.TestResult, error) {
	_, options, err := Config{Path: config.Path, FS: config.FS, Types: config.Types, Functions: config.Functions}.compileOptions()
	if err != nil {
		return nil, err
	}
	if selected == nil {
		selected = func(string, string) bool { return true }
	}
	return compile.Test(ctx, options, selected)
}
