package compile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
)

// CustomTypes describes the custom resources of the loaded cookbooks, by name.
func (s *Site) CustomTypes() (all []resource.Description) {
	for _, name := range slices.Sorted(maps.Keys(s.kinds)) {
		if k := s.kinds[name]; k.custom != nil {
			all = append(all, s.describe(k))
		}
	}
	return all
}

func (s *Site) describe(k *kind) resource.Description {
	docOf := func(b *block) (doc string) {
		if expr := b.get("doc"); expr != nil {
			doc, _ = lang.LiteralText(expr)
		}
		return doc
	}
	t := k.custom
	d := resource.Description{Name: k.name, Doc: docOf(t.definition), DefaultActions: k.defaultActions}
	for _, action := range k.actions {
		if body := t.bodies[action]; body != nil {
			d.Actions = append(d.Actions, resource.Action{Name: action, Doc: docOf(body)})
		}
	}
	for _, p := range t.properties {
		described := resource.PropertyDescription{Property: p.Property, Type: p.valueType.String()}
		if expr := p.block.get("default"); expr != nil && !p.Sensitive {
			described.Default = s.files.snippet(expr.Range())
		}
		for _, allowed := range p.allowed {
			described.Enum = append(described.Enum, fmt.Sprint(lang.Plain(allowed, nil)))
		}
		d.Properties = append(d.Properties, described)
	}
	return d
}
