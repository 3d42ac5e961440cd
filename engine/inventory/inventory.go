// Package inventory holds node names and their groups, and resolves xCAT node
// ranges against them.
//
// A range is a comma-separated union of terms:
//
//	web1, web               a node, else a group
//	all                     every node
//	web[01-20], r[1,3]n[1:4]
//	web1-web9, web1:web9    the sides differ in exactly one run of digits
//	web1+3                  web1 and the three after it
//	7                       node7
//	/web.*                  a regular expression that matches whole node names
//	a@b                     the nodes in both; binds tighter than the comma
//	-a                      excluded, wherever it stands among its siblings
//	(a,b)                   grouping
//
// Zero padding follows the left side. A generated name may be a group's.
package inventory

import (
	"fmt"
	"slices"
	"strings"
)

// Node describes one machine.
type Node struct {
	Name        string
	Environment string
	Groups      []string
	Roles       []string
	Labels      map[string]string
}

// Inventory is a set of nodes and their groups. Declare must not run
// concurrently with any other call; Select and Groups only read.
type Inventory struct {
	self   string
	nodes  map[string][]string // each member's groups, in order of declaration
	groups map[string]set
}

// New returns an empty inventory. The node being converged, self, is not a
// member until a declaration names it or matches it.
func New(self string) *Inventory {
	return &Inventory{self: self, nodes: map[string][]string{}, groups: map[string]set{}}
}

// Declare adds the nodes of a range to the inventory and to groups, and returns
// their names in natural order. Names create nodes. A known group, "all" and a
// regular expression only match: the members so far and, for the last two,
// self. After an error the inventory is unchanged.
func (inv *Inventory) Declare(nodeRange string, groups []string) ([]string, error) {
	for _, group := range groups {
		if !validName(group) {
			return nil, fmt.Errorf(`group %s cannot be used in a node range: use letters, digits, "_", "." and, inside the name, "-"`, quote(group))
		}
	}
	tree, err := parse(nodeRange, true)
	if err != nil {
		return nil, err
	}
	r := resolver{inv: inv, declaring: true}
	names := r.resolve(tree)

	for _, name := range names {
		if _, ok := inv.nodes[name]; !ok {
			inv.nodes[name] = nil
		}
	}
	for _, group := range groups {
		// Even an empty group is known, or a later mention would create a node of its name.
		members := inv.groups[group]
		if members == nil {
			members = make(set, len(names))
			inv.groups[group] = members
		}
		for _, name := range names {
			if !members[name] {
				members[name] = true
				inv.nodes[name] = append(inv.nodes[name], group)
			}
		}
	}
	return names, nil
}

// Select returns the members that a range stands for, in natural order (web2
// before web10). An unknown name is an error, even in an exclusion, where a
// typo would widen the selection. An empty result is not.
func (inv *Inventory) Select(nodeRange string) ([]string, error) {
	tree, err := parse(nodeRange, false)
	if err != nil {
		return nil, err
	}
	r := resolver{inv: inv}
	names := r.resolve(tree)
	if len(r.unknown) > 0 {
		return nil, fmt.Errorf("node range %s: unknown nodes or groups: %s", quote(nodeRange), firstFew(r.unknown.sorted()))
	}
	return names, nil
}

// Groups returns a node's groups in order of declaration, without repeats.
func (inv *Inventory) Groups(node string) []string {
	return slices.Clone(inv.nodes[node])
}

func firstFew(names []string) string {
	const few = 5
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

// quote keeps a generated range of thousands of names from flooding a message.
func quote(s string) string {
	const most = 60
	if short := fmt.Sprintf("%.*s", most, s); len(short) < len(s) {
		return fmt.Sprintf("%q...", short)
	}
	return fmt.Sprintf("%q", s)
}
