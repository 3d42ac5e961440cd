package compile

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/events"
)

// customType is a resource block of a cookbook's resources folder.
type customType struct {
	definition *block
	cookbook   *cookbook
	properties []*customProperty
	bodies     map[string]*block
	// notifications is added to every instance.
	notifications []*block
}

type customProperty struct {
	// Property has the name, the doc and what requires it.
	resource.Property
	block     *block
	valueType lang.Type
	allowed   []cty.Value
}

func (p *pass) loadCustomTypes(files []cookbookFile) {
	var defined []*kind
	resources := phase{events.ResourceFileLoaded, shape{noun: "a file of custom resources", blocks: []string{"resource"}}, "Unknown resource type"}
	p.load(resources, files, p.customTypes, func(c *cookbook, b *block) {
		if p.conforms(b, shape{
			noun: "a custom resource", labelled: true,
			arguments: []string{"default_action", "doc"}, blocks: []string{"property", "action", "notifies", "subscribes"},
		}) && p.typeNameIsFree(b) {
			k := p.defineType(c, b)
			p.kinds[k.name], defined = k, append(defined, k)
		}
	})
	// A body may use a type that is defined later.
	names := append(recipeNames(), "self")
	for _, k := range defined {
		known := []string{"name", "cookbook"}
		for _, property := range k.custom.properties {
			known = append(known, property.Name)
		}
		for _, b := range k.custom.definition.blocks {
			if b.keyword == "action" {
				p.checkBody(b, names)
			}
			p.checkSelf(b, known)
		}
	}
}

func (p *pass) typeNameIsFree(b *block) bool {
	name := b.label()
	_, isLevel := attributeLevel(name)
	switch earlier := p.kind(name); {
	case !hclsyntax.ValidIdentifier(name):
		p.errorf(b.at, "Invalid type name", "Use letters, digits and underscores.")
	case earlier != nil && earlier.custom != nil:
		p.duplicate("resource type", name, b.at, earlier.custom.definition.at)
	case earlier != nil || isLevel || slices.Contains(append(recipeKeywords(), "role", "environment", "node", "function", "resource"), name):
		p.errorf(b.at, "Duplicate resource type", "%q is built in. Choose another name.", name)
	default:
		return true
	}
	return false
}

func (p *pass) defineType(c *cookbook, definition *block) *kind {
	t := &customType{definition: definition, cookbook: c, bodies: map[string]*block{}}
	var actions, properties []string
	for _, b := range definition.blocks {
		switch b.keyword {
		case "property":
			if property := p.defineProperty(t, b); property != nil {
				t.properties, properties = append(t.properties, property), append(properties, property.Name)
			}
		case "action":
			if !p.conforms(b, shape{noun: "an action", labelled: true, arguments: []string{"doc"}, anyBlock: true}) {
				continue
			}
			if earlier := t.bodies[b.label()]; earlier != nil {
				p.duplicate("action", b.label(), b.at, earlier.at)
			} else if b.label() == resource.Nothing {
				p.errorf(b.at, "Duplicate action", `Every type already has "nothing".`)
			}
			t.bodies[b.label()], actions = b, append(actions, b.label())
		default:
			p.checkNotification(b, append(recipeNames(), "self"))
			t.notifications = append(t.notifications, b)
		}
	}
	k := newKind(definition.label(), actions, nil, properties)
	if k.custom = t; !read(p, definition, "default_action", c.scope(), &k.defaultActions) {
		k.defaultActions = k.actions[:1]
	}
	k.defaultActions = slices.DeleteFunc(slices.Clone(k.defaultActions), func(action string) bool {
		return !p.report(k.checkAction(action, definition.placeOf("default_action")))
	})
	for _, property := range t.properties {
		k.text[property.Name], k.secret[property.Name] = property.valueType.IsString(), property.Sensitive
		for _, action := range property.RequiredFor {
			p.report(k.checkAction(action, property.block.placeOf("required")))
		}
	}
	return k
}

func (p *pass) defineProperty(t *customType, b *block) *customProperty {
	if !p.conforms(b, shape{noun: "a property", labelled: true, arguments: []string{"type", "default", "doc", "sensitive", "allowed", "required"}}) {
		return nil
	}
	property := &customProperty{Property: resource.Property{Name: b.label()}, block: b, valueType: lang.AnyType()}
	if i := slices.IndexFunc(t.properties, func(other *customProperty) bool { return other.Name == property.Name }); i >= 0 {
		p.duplicate("property", property.Name, b.at, t.properties[i].block.at)
		return nil
	} else if resource.IsCommon(property.Name) || !hclsyntax.ValidIdentifier(property.Name) {
		p.errorf(b.at, "Invalid property name", "It must be an identifier, and not one that every resource has, such as name or action.")
		return nil
	}
	if expr := b.get("type"); expr != nil {
		var errs lang.Errors
		property.valueType, errs = lang.ParseType(expr)
		p.report(errs)
	}
	if expr := b.get("default"); expr != nil {
		p.report(p.library.Check(expr, append(recipeNames(), "self")))
	}
	scope := t.cookbook.scope()
	read(p, b, "doc", scope, &property.Doc)
	read(p, b, "sensitive", scope, &property.Sensitive)
	var required, allowed any = b.get("default") == nil, nil
	read(p, b, "required", scope, &required)
	if all, isBool := required.(bool); isBool {
		property.Required = all
	} else if read(p, b, "required", scope, &property.RequiredFor) {
		property.Required = len(property.RequiredFor) > 0
	}
	if read(p, b, "allowed", scope, &allowed) {
		list, _ := lang.FromPlain(allowed) // It was a value a moment ago.
		if property.allowed = []cty.Value{list}; lang.IsList(list.Type()) {
			property.allowed = list.AsValueSlice()
		}
	}
	return property
}

// newSelf returns the self of an instance. Nothing is evaluated yet.
func (t *customType) newSelf(r *Resource) *lang.Record {
	self := &lang.Record{Name: "self", Noun: "property", Fields: make(map[string]*lang.Thunk, len(t.properties)+2)}
	self.Fields["name"], self.Fields["cookbook"] = lang.Known(lang.String(r.ID.Name)), lang.Known(lang.String(r.origin.cookbook.name))
	if r.unnamed {
		self.Fields["name"] = lang.Unknown()
	}
	inner := t.cookbook.scope().With("self", lang.Ref{Lazy: self})
	for _, property := range t.properties {
		thunk := lang.Known(lang.Null())
		if expr := property.block.get("default"); expr != nil {
			thunk = property.thunk(expr, inner, thunk)
		}
		if expr := r.block.get(property.Name); expr != nil {
			thunk = property.thunk(expr, r.scope, thunk)
		}
		self.Fields[property.Name] = thunk
	}
	return self
}

// thunk returns the checked value of expr or, if that is null, of unset.
func (c *customProperty) thunk(expr lang.Expr, scope *lang.Scope, unset *lang.Thunk) *lang.Thunk {
	return &lang.Thunk{Name: "self." + c.Name, Expr: expr, Scope: scope, Finish: func(e *lang.Eval, given cty.Value) (cty.Value, lang.Errors) {
		if given.IsNull() {
			result, errs := e.Force(unset)
			return result.Value, errs
		}
		value, err := c.valueType.Conform(given)
		if err == nil {
			err = c.allows(value)
		}
		if err != nil {
			errs := lang.Located(err, expr.Range(), "Invalid "+c.Name)
			errs[0].Secret = c.Sensitive || lang.HasSecret(given)
			return cty.DynamicVal, errs
		}
		if c.Sensitive {
			value = e.Library.Secret(value)
		}
		return value, nil
	}}
}

// allows checks a value, or each element of a list, against allowed.
func (c *customProperty) allows(value cty.Value) error {
	if c.allowed == nil || !value.IsWhollyKnown() {
		return nil
	}
	isAllowed := func(item cty.Value) bool {
		return slices.ContainsFunc(c.allowed, func(allowed cty.Value) bool { return lang.Equal(allowed, item) })
	}
	value, _ = value.UnmarkDeep()
	items := []cty.Value{value}
	if lang.IsList(value.Type()) && !isAllowed(value) {
		items = value.AsValueSlice()
	}
	for _, item := range items {
		if !isAllowed(item) {
			refusal := &resource.ChoiceError{Given: fmt.Sprint(lang.Plain(item, nil))}
			for _, allowed := range c.allowed {
				refusal.Allowed = append(refusal.Allowed, fmt.Sprint(lang.Plain(allowed, nil)))
			}
			return refusal
		}
	}
	return nil
}
