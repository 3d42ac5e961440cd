package compile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
)

func (p *pass) checkExpectation(b *block) {
	if b.keyword == "assert" {
		both := []string{"condition", "message"}
		p.conforms(b, shape{noun: "assert", arguments: both, required: both})
		return
	}
	if p.conforms(b, shape{
		noun: "expect", labelled: true, blocks: []string{"notifies"},
		arguments: []string{"absent", "action", "properties", "content", "contains", "omits", "skipped"},
	}) {
		_, err := resource.ParseID(b.label())
		p.report(lang.Located(err, b.at, "Invalid address"))
	}
	for _, n := range b.blocks {
		p.conforms(n, shape{noun: "notifies", labelled: true, arguments: []string{"resource", "timing", "absent"}, required: []string{"resource"}})
	}
}

// examination compares a compiled site with a test. Its errors are the failures.
type examination struct {
	*pass
	host *stubHost
	// found has the last resource of each address, at any depth.
	found map[resource.ID]placed
	// unreached has why some bodies could not be compiled for this host.
	unreached []error
}

// placed is a resource, and the moment at which it would run.
type placed struct {
	*Resource
	at Moment
}

func (x *examination) examine(test *block, scope *lang.Scope) {
	x.found = map[resource.ID]placed{}
	x.gather(x.Root, Moment{Host: x.host})
	x.eval = x.evalAt(x.ctx, Moment{Host: x.host})
	for _, b := range test.blocks {
		if b.keyword == "expect" {
			x.expect(b, scope)
			continue
		}
		result, errs := x.eval.Value(b.get("condition"), scope)
		if !x.report(errs) {
			continue
		}
		if holds, err := lang.Bool(result.Value); x.report(lang.Located(err, b.placeOf("condition"), "Invalid condition")) && !holds {
			message := "The condition is false."
			read(x.pass, b, "message", scope, &message)
			x.errorf(b.placeOf("condition"), "Assertion failed", "%s", message)
		}
	}
}

// gather finds the resources of a collection and of the bodies of their actions.
func (x *examination) gather(c *Collection, at Moment) {
	for _, r := range c.Resources {
		x.found[r.ID] = placed{r, at}
		for _, action := range r.Actions {
			if !r.IsCustom() || action == resource.Nothing {
				continue
			}
			inner := at
			var body *Collection
			var err error
			if inner.Pins, err = x.Pin(x.ctx, r, action, at); err == nil {
				body, _, err = x.Body(x.ctx, r, action, inner)
			}
			if err != nil {
				x.unreached = append(x.unreached, fmt.Errorf("the body of %s: %w", r.ID, err))
			} else {
				x.gather(body, inner)
			}
		}
	}
}

func (x *examination) expect(b *block, scope *lang.Scope) {
	id, _ := resource.ParseID(b.label()) // It was checked.
	x.checkNames(id, "", b.at)
	r, exists := x.found[id]
	absent := false
	read(x.pass, b, "absent", scope, &absent)
	switch {
	case !exists && x.unreached != nil:
		x.errorf(b.at, "Cannot tell", "%s may be in %s", id, errors.Join(x.unreached...))
	case !exists && !absent:
		var known []string
		for other := range x.found {
			if other.Type == id.Type || other.Name == id.Name {
				known = append(known, other.String())
			}
		}
		slices.Sort(known)
		x.errorf(b.at, "Resource is not declared", "There is no %s.%s", id, lang.Choices(id.String(), known))
	case exists && absent:
		x.errorf(b.at, "Resource is declared", "It should be absent, and there is %s.", r.whereabouts())
	case exists:
		x.expectActions(b, scope, r)
		x.expectProperties(b, scope, r)
		x.expectContent(b, scope, r)
		for _, n := range b.blocks {
			x.expectNotification(n, scope, r)
		}
	}
}

// checkNames refuses a mistyped type or action, which would always be absent.
func (x *examination) checkNames(id resource.ID, action string, at hcl.Range) {
	if k := x.kind(id.Type); k == nil {
		x.errorf(at, "Unknown resource type", "There is no type %q.%s", id.Type, lang.DidYouMean(id.Type, x.kindNames()))
	} else if action != "" {
		x.report(k.checkAction(action, at))
	}
}

func (x *examination) expectActions(b *block, scope *lang.Scope, r placed) {
	var actions []string
	if read(x.pass, b, "action", scope, &actions) && !slices.Equal(actions, r.Actions) {
		x.errorf(b.placeOf("action"), "Wrong action", "%s has %s.", r.whereabouts(), jsonText(r.Actions))
	}
	var skipped bool
	if !read(x.pass, b, "skipped", scope, &skipped) {
		return
	}
	reason := ""
	for inner := r.Resource; inner != nil && reason == ""; inner = inner.Collection.Parent {
		var err error
		if reason, err = x.Skip(x.ctx, inner, r.at, x.host.test); err != nil {
			x.errorf(b.placeOf("skipped"), "Cannot judge the guards", "%s", lang.Sentence(err))
			return
		}
	}
	if skipped && reason == "" {
		x.errorf(b.placeOf("skipped"), "Not skipped", "No guard stops %s.", r.whereabouts())
	} else if !skipped && reason != "" {
		x.errorf(b.placeOf("skipped"), "Skipped", "%s is stopped by %s.", r.whereabouts(), reason)
	}
}

func jsonText(value any) string {
	text, _ := json.Marshal(value) // It is JSON's own kinds of value.
	return string(text)
}

// property evaluates one property against the test's host.
func (x *examination) property(r placed, name string) (_ cty.Value, known bool, _ lang.Errors) {
	e := x.evalAt(x.ctx, r.at)
	if !slices.Contains(r.block.kind.shape.arguments, name) || resource.IsCommon(name) {
		return cty.NilVal, false, nil
	}
	if r.IsCustom() {
		result, errs := e.Force(r.self.Fields[name])
		return result.Value, true, errs
	}
	value, errs := r.builtinProperty(e, r.block.kind.builtin.Property(name))
	return value, true, errs
}

func (x *examination) expectProperties(b *block, scope *lang.Scope, r placed) {
	if b.get("properties") == nil {
		return
	}
	at := b.placeOf("properties")
	result, errs := x.eval.Value(b.get("properties"), scope)
	all, _ := result.Value.UnmarkDeep()
	if errs == nil && (all.IsNull() || !lang.IsMap(all.Type())) {
		errs = lang.Errorf(at, "Invalid properties", "It must be a map, not %s.", lang.Describe(all))
	}
	if !x.report(errs) {
		return
	}
	wanted := all.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		got, known, errs := x.property(r, name)
		if !known {
			x.errorf(at, "Unknown property "+name, "%s has none of that name.%s", r.ID.Type, lang.DidYouMean(name, r.block.kind.shape.arguments))
		} else if x.report(errs) && !lang.Equal(listOf(got), listOf(wanted[name])) {
			x.errorf(at, "Wrong "+name, "%s has %s, not %s.", r.whereabouts(), jsonText(lang.Plain(got, nil)), jsonText(lang.Plain(wanted[name], nil)))
		}
	}
}

// listOf makes one value equal to a list of it, as it is to a property.
func listOf(value cty.Value) cty.Value {
	if lang.IsList(value.Type()) {
		return value
	}
	return cty.TupleVal([]cty.Value{value})
}

// content returns a rendered template, a cookbook's file or a content property.
func (x *examination) content(r placed) (string, error) {
	if !r.IsCustom() && len(r.asked) > 0 {
		loaded, err := x.Load(x.ctx, r.Resource, r.asked[0], r.at)
		if err != nil {
			return "", err
		}
		if loaded.content != nil {
			data, err := loaded.content.Read(lang.MaxString)
			return string(data), err
		}
	}
	value, known, errs := x.property(r, "content")
	if errs != nil {
		return "", x.failure(errs)
	}
	if known {
		if text, isText := lang.Plain(value, nil).(string); isText {
			return text, nil
		}
	}
	return "", fmt.Errorf("%s has no content that is text", r.ID)
}

func (x *examination) expectContent(b *block, scope *lang.Scope, r placed) {
	var whole string
	var contains, omits []string
	exact := read(x.pass, b, "content", scope, &whole)
	read(x.pass, b, "contains", scope, &contains)
	if read(x.pass, b, "omits", scope, &omits); !exact && contains == nil && omits == nil {
		return
	}
	got, err := x.content(r)
	if err != nil {
		x.errorf(b.at, "Cannot read the content", "%s", lang.Sentence(err))
		return
	}
	if exact && got != whole {
		x.errorf(b.placeOf("content"), "Wrong content", "\n%s", udiff.Unified("expected", r.ID.String(), whole, got))
	}
	const shown = 2000
	if missing := slices.DeleteFunc(contains, func(part string) bool { return strings.Contains(got, part) }); len(missing) > 0 {
		x.errorf(b.placeOf("contains"), "Content is missing", "%s lacks %s. It starts:\n%s", r.ID, jsonText(missing), got[:min(len(got), shown)])
	}
	if present := slices.DeleteFunc(omits, func(part string) bool { return !strings.Contains(got, part) }); len(present) > 0 {
		x.errorf(b.placeOf("omits"), "Content is present", "%s has %s.", r.ID, jsonText(present))
	}
}

func (x *examination) expectNotification(b *block, scope *lang.Scope, r placed) {
	var targets, sent []string
	timing, absent := "", false
	read(x.pass, b, "resource", scope, &targets)
	read(x.pass, b, "timing", scope, &timing)
	read(x.pass, b, "absent", scope, &absent)
	for _, n := range r.Notifications {
		sent = append(sent, fmt.Sprintf("%s %s (%s)", n.Action, n.Target.ID, n.Timing))
	}
	for _, target := range targets {
		if id, err := resource.ParseID(target); x.report(lang.Located(err, b.placeOf("resource"), "Invalid address")) {
			x.checkNames(id, b.label(), b.at)
		}
		if absent == slices.ContainsFunc(r.Notifications, func(n Notification) bool {
			return n.Action == b.label() && n.Target.ID.String() == target && (timing == "" || timing == string(n.Timing))
		}) {
			x.errorf(b.at, "Wrong notifications", "%s sends %s.", r.whereabouts(), cmp.Or(strings.Join(sent, ", "), "none"))
		}
	}
}
