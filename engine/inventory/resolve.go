package inventory

import "slices"

// A set maps a name to whether it counts. False marks a name that is not a node
// and that only a matcher found: it can be excluded or intersected, as in
// "web[1-9],-/web[12]", but the match alone does not create it.
type set map[string]bool

func (s set) add(name string, counts bool) { s[name] = s[name] || counts }

func (s set) sorted() []string {
	var names []string
	for name, counts := range s {
		if counts {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, compareNatural)
	return names
}

// A resolver evaluates one range. It only reads the inventory.
type resolver struct {
	inv       *Inventory
	declaring bool
	unknown   set // names in the range that are neither nodes nor groups
}

func (r *resolver) resolve(tree expr) []string {
	r.unknown = set{}
	r.lookUp(tree)
	return r.eval(tree).sorted()
}

// lookUp expands every word first, so that a matcher sees all the new names
// wherever it stands in the range.
func (r *resolver) lookUp(e expr) {
	switch e := e.(type) {
	case *union:
		for _, term := range slices.Concat(e.include, e.exclude) {
			r.lookUp(term)
		}
	case intersection:
		for _, operand := range e {
			r.lookUp(operand)
		}
	case *word:
		// An existing name wins over its reading as a range.
		if r.known(e.text) {
			e.names = []string{e.text}
			return
		}
		e.names = e.pattern.expand()
		for i, name := range e.names {
			if isNumber(name) && !r.known(name) {
				name = "node" + name
				e.names[i] = name
			}
			if !r.known(name) {
				r.unknown[name] = true
			}
		}
	}
}

func (r *resolver) known(name string) bool {
	_, node := r.inv.nodes[name]
	_, group := r.inv.groups[name]
	return node || group || name == all || r.declaring && name == r.inv.self
}

func (r *resolver) eval(e expr) set {
	out := set{}
	switch e := e.(type) {
	case *union:
		for _, term := range e.include {
			for name, counts := range r.eval(term) {
				out.add(name, counts)
			}
		}
		for _, term := range e.exclude {
			for name := range r.eval(term) {
				delete(out, name)
			}
		}
	case intersection:
		out = r.eval(e[0])
		for _, operand := range e[1:] {
			other := r.eval(operand)
			for name := range out {
				if counts, ok := other[name]; ok {
					out.add(name, counts)
				} else {
					delete(out, name)
				}
			}
		}
	case matcher:
		r.match(out, e)
	case *word:
		for _, name := range e.names {
			r.addName(out, name)
		}
	}
	return out
}

func (r *resolver) addName(out set, name string) {
	_, node := r.inv.nodes[name]
	members, group := r.inv.groups[name]
	switch {
	case name == all:
		r.match(out, func(string) bool { return true })
	case group && !node:
		for member := range members {
			out[member] = true
		}
	default:
		out[name] = true
	}
}

func (r *resolver) match(out set, matches matcher) {
	for name := range r.inv.nodes {
		if matches(name) {
			out[name] = true
		}
	}
	if !r.declaring {
		return
	}
	if self := r.inv.self; self != "" && matches(self) {
		out[self] = true
	}
	for name := range r.unknown {
		if matches(name) {
			out.add(name, false)
		}
	}
}
