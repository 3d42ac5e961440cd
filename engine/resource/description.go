package resource

import "encoding/json"

// Description is what the reference says of a type, built in or custom.
type Description struct {
	Name, Doc      string
	Actions        []Action
	DefaultActions []string
	Properties     []PropertyDescription
	Example        string
}

// PropertyDescription is a property whose Default is written as in a site.
type PropertyDescription struct {
	Property
	Type string
}

// Describe returns what the reference says of t.
func (t *Type) Describe() Description {
	d := Description{Name: t.Name, Doc: t.Doc, Actions: t.Actions, DefaultActions: []string{t.Actions[0].Name}, Example: t.Example}
	for _, p := range t.Properties {
		described := PropertyDescription{*p, p.TypeName()}
		if written, err := json.Marshal(p.DefaultValue()); err == nil && p.Default != "" {
			described.Default = string(written)
		}
		d.Properties = append(d.Properties, described)
	}
	return d
}
