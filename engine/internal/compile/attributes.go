package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/events"
)

func attributeLevel(keyword string) (lang.Level, bool) {
	switch keyword {
	case "default":
		return lang.Default, true
	case "force_default":
		return lang.ForceDefault, true
	case "normal":
		return lang.Normal, true
	case "override":
		return lang.Override, true
	case "force_override":
		return lang.ForceOverride, true
	}
	return 0, false
}

// automatic returns the attributes that say what the node is.
func (n *node) automatic() definitions {
	return definitions{
		{Level: lang.Automatic, Key: "name", Value: lang.String(n.Name)},
		{Level: lang.Automatic, Key: "environment", Value: lang.String(n.Environment)},
		{Level: lang.Automatic, Key: "roles", Value: lang.Strings(n.Roles)},
		{Level: lang.Automatic, Key: "groups", Value: lang.Strings(n.Groups)},
	}
}

func isAutomatic(key string) bool {
	return key == "name" || key == "environment" || key == "roles" || key == "groups"
}

// settable reports whether a site may define the top-level attribute.
func (p *pass) settable(key string, at hcl.Range) bool {
	if !isAutomatic(key) {
		return true
	}
	p.errorf(at, "Reserved attribute", "node.%s says what the node is, and cannot be set. Put the value under another key, such as app.%[1]s.", key)
	return false
}

func (p *pass) readAttributeBlock(b *block, level lang.Level) (all definitions) {
	p.conforms(b, shape{noun: "a block of attributes", anyArgument: true})
	for _, a := range b.arguments {
		if p.settable(a.name, a.at()) {
			all = append(all, lang.Definition{Level: level, Key: a.name, Expr: a.expr, Range: a.at()})
		}
	}
	return all
}

func (p *pass) valueDefinitions(values map[string]cty.Value, level lang.Level, at hcl.Range) (all definitions) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if p.settable(key, at) {
			all = append(all, lang.Definition{Level: level, Key: key, Value: values[key], Range: at})
		}
	}
	return all
}

// in returns copies of the definitions, to be evaluated in scope.
func (d definitions) in(scope *lang.Scope) []*lang.Definition {
	bound := make([]*lang.Definition, len(d))
	for i, definition := range d {
		definition.Scope = scope
		bound[i] = &definition
	}
	return bound
}

func (p *pass) loadAttributes(files []cookbookFile, n *node) {
	outside := slices.Concat(n.roleAttributes, n.normal, p.assignments(), n.automatic())
	if environment := p.environments[n.Environment]; environment != nil {
		outside = append(outside, environment.attributes...)
	}
	if test := p.options.test; test != nil {
		given, _ := lang.FromPlain(test.Attributes) // It was a value a moment ago.
		outside = append(outside, p.valueDefinitions(given.AsValueMap(), lang.CommandLine, test.block.placeOf("attributes"))...)
	}
	all := outside.in(p.own.scope())

	levels := shape{noun: "an attribute file", blocks: []string{"default", "force_default", "normal", "override", "force_override"}}
	p.load(phase{events.AttributeFileLoaded, levels, "Unknown attribute"}, files, p.attributeLevels, func(c *cookbook, b *block) {
		level, _ := attributeLevel(b.keyword)
		all = append(all, p.readAttributeBlock(b, level).in(c.scope())...)
	})
	for _, d := range all {
		if d.Expr != nil {
			p.report(p.library.Check(d.Expr, recipeNames()))
		}
	}
	p.attributes.Define(all)
	if p.report(p.attributes.Settle(p.eval)) {
		for _, keys := range p.assigned {
			if path, hint := p.attributes.NearMiss(keys); hint != "" {
				p.warnf(flagRange(), "--set may be mistyped", "Nothing else sets %s.%s", path, hint)
			}
		}
	}
}

// assignments reads Options.Set.
func (p *pass) assignments() (all definitions) {
	for _, assignment := range p.options.Set {
		name, text, assigned := strings.Cut(assignment, "=")
		keys := strings.Split(strings.TrimPrefix(name, "node."), ".")
		if strings.ContainsAny(name, `["'`) {
			// A key in brackets needs its quotes, since an element of a list cannot be set.
			if keys, _ = keysOf("node." + strings.TrimPrefix(name, "node.")); strings.Count(name, "[") > strings.Count(name, `["`) {
				keys = nil
			}
		}
		if !assigned || keys == nil || slices.Contains(keys, "") {
			p.errorf(flagRange(), "Invalid --set", `%q is not of the form app.port=8080 or sysctl["vm.swappiness"]=1.`, name)
			continue
		}
		p.assigned = append(p.assigned, keys)
		value := assignedValue(text)
		for _, key := range slices.Backward(keys) {
			value = cty.ObjectVal(map[string]cty.Value{lang.String(key).AsString(): value})
		}
		all = append(all, p.valueDefinitions(value.AsValueMap(), lang.CommandLine, flagRange())...)
	}
	return all
}

// assignedValue reads JSON, and anything else as a string. So is a number that
// would lose its spelling, such as the version 15.10.
func assignedValue(text string) cty.Value {
	value, _, err := lang.DecodeJSON([]byte(text))
	if err != nil || value.Type() == cty.Number && value.AsBigFloat().Text('f', -1) != text {
		return lang.String(text)
	}
	return value
}
