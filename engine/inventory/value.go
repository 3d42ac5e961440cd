package inventory

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

const (
	nodelist   = "nodelist"
	nextRecord = "+=NEXTRECORD"
)

// Attribute is a column of a table that is per node.
type Attribute struct{ Table, Column string }

func (a Attribute) String() string { return a.Table + "." + a.Column }

// ParseAttribute reads table.column, or one of xCAT's short names: groups, tags
// and mgt. The tables must have it.
func (inv *Inventory) ParseAttribute(text string) (Attribute, error) {
	switch text {
	case "groups", "tags", "nodelist.groups":
		return Attribute{nodelist, "groups"}, nil
	case "mgt":
		text = "nodehm.mgt"
	}
	table, column, dotted := strings.Cut(text, ".")
	switch t := inv.Table(table); {
	case !dotted:
		return Attribute{}, fmt.Errorf("%s is not an attribute; write table.column, such as nodetype.arch", quote(text))
	case t == nil:
		return Attribute{}, fmt.Errorf("there is no table %s", quote(table))
	case !t.PerNode():
		return Attribute{}, fmt.Errorf("the rows of the table %s are not about nodes", table)
	case !slices.Contains(t.Columns, column):
		return Attribute{}, fmt.Errorf("the table %s has no column %s", table, quote(column))
	}
	return Attribute{table, column}, nil
}

// Value returns a node's attribute after inheritance and regex substitution. It
// is empty if it is unset, or the tables lack it. The error is a [*TableError].
func (inv *Inventory) Value(node string, a Attribute) (string, error) {
	if a == (Attribute{nodelist, "groups"}) {
		return strings.Join(inv.nodes[node], ","), nil
	}
	t := inv.byName[a.Table]
	if !t.PerNode() {
		return "", nil
	}
	place, ok := t.places[a.Column]
	if !ok {
		return "", nil
	}
	if delimiter := inv.joiners[a.Column]; delimiter != "" {
		return inv.joinedValue(t, node, place, delimiter)
	}
	text, line := "", 0
	for r := range inv.lineage(t, node) {
		if place == t.key {
			return node, nil
		} else if r.cells[place] == "" {
			continue
		}
		part, continued := strings.CutSuffix(r.cells[place], nextRecord)
		if text, line = text+part, cmp.Or(line, r.line); !continued {
			break
		}
	}
	return inv.substitute(t, line, place, text, node)
}

// joinedValue adds up the node's cell and all its groups', without repeats.
func (inv *Inventory) joinedValue(t *Table, node string, place int, delimiter string) (string, error) {
	var items []string
	for r := range inv.lineage(t, node) {
		text, err := inv.substitute(t, r.line, place, strings.TrimSuffix(r.cells[place], nextRecord), node)
		if err != nil {
			return "", err
		}
		for item := range strings.SplitSeq(text, delimiter) {
			if item != "" && !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	return strings.Join(items, delimiter), nil
}

// lineage yields the node's row, and then those of its groups in order.
func (inv *Inventory) lineage(t *Table, node string) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		if r := t.byNode[node]; r != nil && !yield(r) || t.Name == nodelist {
			return
		}
		for _, group := range inv.nodes[node] {
			if r := t.byNode[group]; r != nil && !yield(r) {
				return
			}
		}
	}
}

// CheckReadable fails for a node whose values [Inventory.Value] cannot know.
func (inv *Inventory) CheckReadable(node, table string) error {
	if _, member := inv.nodes[node]; !member {
		return fmt.Errorf("there is no node %s", quote(node))
	}
	if inv.withheld(node, table) {
		return fmt.Errorf("a fleet run sends %s only its own rows, so those of %s are not here", inv.excerpt.node, node)
	}
	return nil
}
