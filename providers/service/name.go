package service

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/converge/converge/providers/pattern"
)

// Name is a valid unit name with its suffix. It cannot be read as an option, a
// pattern or a path.
type Name string

// maxName is systemd's limit, less the instance that stands in for a template.
const maxName = 255 - len(probeInstance)

var namePattern = pattern.Lazy(`^[\w:\\][\w:\\.-]*(` +
	`(@[\w:\\.@-]*)?\.(service|socket|target|timer|path)|` +
	`\.(mount|automount|swap|device|slice|scope))$`)

// ParseName checks a unit name. Without a unit suffix, it names a service.
func ParseName(text string) (Name, error) {
	name := text
	suffixes := []string{".service", ".socket", ".target", ".timer", ".path", ".mount", ".automount", ".swap", ".device", ".slice", ".scope"}
	if !slices.Contains(suffixes, path.Ext(text)) {
		name += ".service"
	}
	if len(name) > maxName || !namePattern().MatchString(name) {
		return "", fmt.Errorf(`%.80q is not the name of a unit, which has only letters, digits and _:.-@\ and starts with none of .-@`, text)
	}
	return Name(name), nil
}

// IsTemplate reports whether n is a template with no instance: getty@.service.
func (n Name) IsTemplate() bool { return n != "" && n == n.template() }

// template returns the template that n is an instance of, or "".
func (n Name) template() Name {
	prefix, _, found := strings.Cut(string(n), "@")
	if !found {
		return ""
	}
	return Name(prefix + "@" + path.Ext(string(n)))
}

// instance returns an instance of the template n.
func (n Name) instance(instance string) string {
	return strings.Replace(string(n), "@", "@"+instance, 1)
}

// fileNames returns the names that n's files may have, the most specific first.
func (n Name) fileNames() []Name {
	if template := n.template(); template != "" && template != n {
		return []Name{n, template}
	}
	return []Name{n}
}
