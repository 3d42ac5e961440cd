package inventory

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A condition is an attribute test, such as nodetype.arch==x86_64.
type condition struct {
	text      string
	attribute Attribute
	matches   func(value string) bool
	negated   bool
}

// A dynamicGroup has the nodes that meet all its conditions. It passes no values on.
type dynamicGroup struct {
	name       string
	conditions []*condition
}

// cutCondition splits an attribute test. operator is empty if text is not one.
func cutCondition(text string) (attribute, operator, rest string) {
	rest = strings.TrimLeftFunc(text, isNameRune)
	attribute, rest = text[:len(text)-len(rest)], strings.TrimLeft(rest, blanks)
	for _, operator := range []string{"==", "=~", "!=", "!~", "="} {
		if after, found := strings.CutPrefix(rest, operator); found && attribute != "" {
			return attribute, operator, after
		}
	}
	return "", "", text
}

// parseCondition reads a whole text. A lasting condition shapes the inventory,
// so an excerpt says which nodes meet it.
func (inv *Inventory) parseCondition(text string, lasting bool) (_ *condition, err error) {
	attribute, operator, operand := cutCondition(text)
	if operator == "" {
		return nil, errors.New(quote(text) + " is not an attribute test, such as nodetype.arch==x86_64")
	}
	operand = strings.Trim(operand, blanks)
	c := &condition{text: text, negated: operator[0] == '!', matches: func(value string) bool { return value == operand }}
	if c.attribute, err = inv.ParseAttribute(attribute); err != nil {
		return nil, err
	}
	if strings.HasSuffix(operator, "~") {
		if len(operand) > 1 && operand[0] == '/' && operand[len(operand)-1] == '/' {
			operand = operand[1 : len(operand)-1]
		}
		pattern, err := regexp.Compile(operand)
		if err != nil {
			return nil, err
		}
		c.matches = pattern.MatchString
	}
	if lasting {
		inv.lasting = append(inv.lasting, c)
	} else if inv.withheld("", c.attribute.Table) && inv.excerpt.meeting[text] == nil {
		return nil, errors.New("a fleet run sends a node only its own rows; give this test a name, as a dynamic group or in a node block's groups")
	}
	return c, nil
}

// condition parses the attribute test that is next in a range.
func (p *parser) condition(operator, rest string) (expr, error) {
	length := strings.IndexAny(rest+",", ",@)")
	if strings.HasSuffix(operator, "~") {
		length = regexpLen(rest)
	}
	start := p.pos
	p.pos = len(p.text) - len(rest) + length
	c, err := p.inv.parseCondition(p.text[start:p.pos], p.lasting)
	if err != nil {
		return nil, p.errorf(start, "%w", err)
	}
	return c, nil
}

func (inv *Inventory) meets(node string, conditions ...*condition) (bool, error) {
	for _, c := range conditions {
		if inv.withheld(node, c.attribute.Table) {
			if !inv.excerpt.meeting[c.text][node] {
				return false, nil
			}
		} else if value, err := inv.Value(node, c.attribute); err != nil || c.matches(value) == c.negated {
			return false, err
		}
	}
	return true, nil
}

func (inv *Inventory) readDynamicGroups() (errs []*TableError) {
	t := inv.Table("nodegroup")
	if t == nil {
		return nil
	}
	for _, r := range t.rows {
		name, tests := strings.TrimSpace(t.cell(&r, "groupname")), t.cell(&r, "wherevals")
		if !validName(name) {
			errs = append(errs, t.errorf(r.line, "group %s %s", quote(name), nameRule))
		}
		if inv.join(name); tests == "" || t.cell(&r, "grouptype") == "static" {
			continue
		}
		group := dynamicGroup{name: name}
		for test := range strings.SplitSeq(tests, "::") {
			if c, err := inv.parseCondition(strings.TrimSpace(test), true); err != nil {
				errs = append(errs, t.errorf(r.line, "wherevals: %w", err))
			} else {
				group.conditions = append(group.conditions, c)
			}
		}
		inv.dynamic = append(inv.dynamic, group)
	}
	return errs
}

// conditionsOf returns those of a dynamic group, or nil.
func (inv *Inventory) conditionsOf(group string) []*condition {
	if i := slices.IndexFunc(inv.dynamic, func(g dynamicGroup) bool { return g.name == group }); i >= 0 {
		return inv.dynamic[i].conditions
	}
	return nil
}
