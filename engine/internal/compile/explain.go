package compile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/inspect"
	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
)

func position(at hcl.Range) string {
	if at.Start.Line == 0 {
		return at.Filename
	}
	return fmt.Sprintf("%s:%d", at.Filename, at.Start.Line)
}

// keysOf reads a path such as node.a["b"].
func keysOf(path string) (keys []string, _ error) {
	steps, diags := hclsyntax.ParseTraversalAbs([]byte(path), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, fmt.Errorf(`%q is neither an attribute such as node.app.port or node.sites["a.example"], nor an address such as service[nginx]`, path)
	}
	for _, step := range steps[1:] {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			keys = append(keys, step.Name)
		case hcl.TraverseIndex:
			keys = append(keys, fmt.Sprint(lang.Plain(step.Key, nil)))
		}
	}
	return keys, nil
}

// ExplainAttribute explains the attribute at a path that starts with node.
func (s *Site) ExplainAttribute(ctx context.Context, path string) (inspect.Attribute, error) {
	keys, err := keysOf(path)
	if err != nil {
		return inspect.Attribute{}, err
	}
	e := s.evalAt(ctx, Moment{})
	attribute := s.attributes.Attribute
	for i, key := range keys {
		if value, _ := attribute.Value(e); value.IsNull() || !lang.IsMap(value.Type()) {
			keys = keys[:i]
			break
		}
		if attribute.Descend(key) == nil {
			missing := attribute.Missing(key, flagRange())[0]
			detail, _, _ := strings.Cut(missing.Detail, " If it is optional")
			if missing.Secret {
				detail = "that key is not set in a map that is secret"
			}
			return inspect.Attribute{}, errors.New(detail)
		}
		attribute = attribute.Descend(key)
	}
	value, _ := attribute.Value(e) // The compile has settled it.
	explained := inspect.Attribute{Path: strings.Join(append([]string{"node"}, keys...), "."), Value: lang.Shown(value)}
	for _, c := range attribute.Contributions(e) {
		shown := lang.Shown(c.Own)
		if !c.Own.IsKnown() {
			shown = "(has a mistake, but is never evaluated)"
		} else if _, secret := lang.Unmark(value); secret || lang.HasSecret(value) && c.Outcome == lang.Overridden {
			shown = lang.Redacted // What a secret replaces is often one too.
		}
		explained.Definitions = append(explained.Definitions, inspect.Definition{
			Level: c.Level.String(), Position: position(s.files.refine(c.Range, keys)), Value: shown, Outcome: string(c.Outcome),
		})
	}
	return explained, nil
}

// refine moves the place of a JSON object to that of the keys inside it.
func (f *files) refine(at hcl.Range, keys []string) hcl.Range {
	if extension(at.Filename) != ".json" {
		return at
	}
	src, offset := f.source(at.Filename), at.Start.Byte
	for _, key := range keys {
		offset += max(bytes.Index(src[offset:], []byte(`"`+key+`"`)), 0)
	}
	return lang.RangeAt(at.Filename, src, offset)
}

// Explain explains r.
func (s *Site) Explain(ctx context.Context, r *Resource) inspect.Resource {
	explained := inspect.Resource{
		Address: r.ID.String(), Position: position(r.block.at), Actions: slices.Clone(r.Actions), Properties: map[string]any{},
	}
	for o := r.origin; o != nil; o = o.from {
		switch {
		case o.parent != nil:
			explained.Through = append(explained.Through, inspect.Inclusion{Name: o.parent.ID.String(), How: "declared", Position: position(o.at)})
		case o.from != nil:
			explained.Through = append(explained.Through, inspect.Inclusion{Name: o.name, How: "included", Position: position(o.at)})
		case o.cookbook != s.own:
			explained.Through = append(explained.Through, inspect.Inclusion{Name: o.name, How: "listed", Position: position(o.at)})
		}
	}
	values, _ := r.properties(s.evalAt(ctx, Moment{})) // The compile has checked them.
	for name, value := range values {
		if !value.IsNull() {
			explained.Properties[name] = s.redactShown(r, name, value)
		}
	}
	for _, keyword := range []string{"only_if", "not_if"} {
		if guard := r.block.get(keyword); guard != nil && r.sensitive {
			explained.Guards = append(explained.Guards, keyword+" "+lang.Redacted)
		} else if guard != nil {
			explained.Guards = append(explained.Guards, keyword+" "+s.Redact(s.files.snippet(guard.Range())))
		}
	}
	for _, n := range r.Notifications {
		explained.Notifies = append(explained.Notifies, inspect.Link{Resource: n.Target.ID.String(), Action: n.Action, Timing: string(n.Timing)})
	}
	explained.NotifiedBy = slices.Clone(s.index().notifiers[r])
	return explained
}

func (s *Site) redactShown(r *Resource, property string, value cty.Value) any {
	if r.block.kind.conceals(property) {
		return lang.Redacted
	}
	return lang.Shown(value)
}

// siteIndex makes explaining every resource take linear time.
type siteIndex struct {
	byID      map[resource.ID][]*Resource
	notifiers map[*Resource][]inspect.Link
}

func (s *Site) index() *siteIndex {
	if s.indexed == nil {
		s.indexed = &siteIndex{map[resource.ID][]*Resource{}, map[*Resource][]inspect.Link{}}
		for r := range s.Root.All() {
			s.indexed.byID[r.ID] = append(s.indexed.byID[r.ID], r)
			for _, n := range r.Notifications {
				link := inspect.Link{Resource: r.ID.String(), Action: n.Action, Timing: string(n.Timing)}
				s.indexed.notifiers[n.Target] = append(s.indexed.notifiers[n.Target], link)
			}
		}
	}
	return s.indexed
}

// Lookup returns every resource with an address, or an error that says why there is none.
func (s *Site) Lookup(address string) (found []*Resource, _ error) {
	id, err := resource.ParseID(address)
	if err != nil {
		return nil, err
	}
	if found = s.index().byID[id]; found != nil {
		return found, nil
	}
	var known []string
	leftOut := s.Root.leftOut[id]
	for r := range s.Root.All() {
		if r.ID.Type == id.Type || r.ID.Name == id.Name {
			known = append(known, r.ID.String())
		}
		leftOut = leftOut || r.Collection.leftOut[id]
	}
	if leftOut {
		return nil, fmt.Errorf("%s is left out, because its when is false", id)
	}
	return nil, fmt.Errorf("there is no %s.%s", id, lang.Choices(address, known))
}
