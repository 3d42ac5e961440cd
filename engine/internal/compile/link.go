package compile

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
)

const (
	unknownTarget = "Unknown notification target"
	unknownSource = "Unknown subscription source"
)

// link resolves the notifies and subscribes blocks of a collection, in written order.
func (p *pass) link(c *Collection) {
	for _, r := range c.Resources {
		x := expander{pass: p, into: c, tentative: r.tentative}
		if r.IsCustom() {
			for _, b := range r.block.kind.custom.notifications {
				x.linkBlock(r, b, r.innerScope())
			}
		}
		for _, b := range r.block.blocks {
			x.linkBlock(r, b, r.scope)
		}
	}
	if c.late && c.included != nil {
		p.errorf(*c.included, "include_recipe in a body that depends on the host",
			"This body is compiled when it runs, which is too late to include a recipe. Include it from a recipe instead.")
	}
}

func (x expander) linkBlock(r *Resource, b *block, scope *lang.Scope) {
	if b.broken || x.stopped() {
		return
	}
	holds, known := x.condition(b, "when", scope)
	if x.tentative = x.tentative || !known; !holds && known {
		return
	}
	var addresses []string
	timing := string(Delayed)
	setting(x, b, "resource", scope, &addresses)
	setting(x, b, "timing", scope, &timing)
	switch Timing(timing) {
	case Before, Immediately, Delayed:
	case "immediate":
		timing = string(Immediately)
	default:
		x.errorf(b.placeOf("timing"), "Invalid timing", "There is no timing %q.%s", timing, lang.Choices(timing, []string{"delayed", "immediately", "before"}))
	}
	places := elementRanges(b.get("resource"))
	for i, address := range addresses {
		at := places[min(i, len(places)-1)]
		id, err := resource.ParseID(address)
		if !x.report(lang.Located(err, at, "Invalid address")) {
			continue
		}
		if b.keyword == "subscribes" {
			x.subscribe(Notification{r, b.label(), Timing(timing)}, id, b, at)
		} else if target := x.target(id, at); target != nil && x.ask(target, b.label(), b.at) {
			r.Notifications = append(r.Notifications, Notification{target, b.label(), Timing(timing)})
		}
	}
}

// outer returns the collection around a body, or nil.
func (c *Collection) outer() *Collection {
	if c.Parent == nil {
		return nil
	}
	return c.Parent.Collection
}

// target finds the last resource of an address, in the innermost scope that has one.
func (x expander) target(id resource.ID, at hcl.Range) *Resource {
	for c := x.into; c != nil; c = c.outer() {
		if r := c.last[id]; r != nil {
			return r
		}
		if c.mayLack(id) {
			return nil
		}
	}
	if !x.reported[placeOf(at, unknownTarget)] {
		x.errorf(at, unknownTarget, "There is no %s.%s", id, x.into.hint(id, true))
	}
	return nil
}

func (c *Collection) mayLack(id resource.ID) bool { return c.unsure[""] || c.unsure[id.Type] }

// subscribe makes every resource of an address, in the same scope, send n.
func (x expander) subscribe(n Notification, id resource.ID, b *block, at hcl.Range) {
	if !x.ask(n.Target, n.Action, b.at) {
		return
	}
	for source := x.into.last[id]; source != nil; source = source.earlier {
		source.Notifications = append(source.Notifications, n)
	}
	if x.into.last[id] == nil && !x.into.mayLack(id) && !x.into.late && !x.reported[placeOf(at, unknownSource)] && len(x.warnings) <= maxReported {
		x.warnf(at, unknownSource, "There is no %s, so this subscription never fires.%s", id, x.into.hint(id, false))
	}
}

// hint says why an address was not found in c or, if outwards, around it.
func (c *Collection) hint(id resource.ID, outwards bool) string {
	var known []string
	for scope := c; scope != nil; scope = scope.outer() {
		switch {
		case scope.leftOut[id]:
			return " Its when is false; give this block the same when."
		case scope.last[id] != nil && !outwards:
			return " The one outside this custom resource cannot be subscribed to; put subscribes on the custom resource itself."
		}
		for _, r := range scope.Resources[:min(len(scope.Resources), 5000)] {
			known = append(known, r.ID.String())
		}
	}
	for r := range c.All() {
		if r.ID == id {
			return " The one inside " + r.Collection.Parent.ID.String() + " cannot be reached from outside it."
		}
	}
	return lang.DidYouMean(id.String(), known)
}
