package state

import (
	"strings"
)

// Path identifies a resource: for each custom resource around it a key and an
// action, and then its own key.
type Path string

const pathSeparator = "\x00"

// NewPath joins the parts of a path.
func NewPath(parts []string) Path { return Path(strings.Join(parts, pathSeparator)) }

// Parts splits a path again.
func (p Path) Parts() []string { return strings.Split(string(p), pathSeparator) }

// String returns "nginx_site[blog] > template[conf]".
func (p Path) String() string {
	var keys []string
	for i, part := range p.Parts() {
		if i%2 == 0 {
			keys = append(keys, part)
		}
	}
	return strings.Join(keys, " > ")
}

// Parents returns the paths of the custom resources around p, outermost first.
func (p Path) Parents() (parents []Path) {
	parts := p.Parts()
	for n := 1; n < len(parts); n += 2 {
		parents = append(parents, NewPath(parts[:n]))
	}
	return parents
}

// Inside reports whether p is in a body of outer, at any depth.
func (p Path) Inside(outer Path) bool {
	return strings.HasPrefix(string(p), string(outer)+pathSeparator)
}
