package packages

import (
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
)

// Status is how much of a package is on the machine.
type Status int

// The statuses.
const (
	Absent Status = iota
	// ConfigOnly is removed, with its configuration files left.
	ConfigOnly
	// Broken is unpacked or configured half-way.
	Broken
	Installed
)

// Package is the state of one package.
type Package struct {
	// Name has an architecture only if that is needed to tell it apart.
	Name    string
	Version string
	Status  Status
	Held    bool
	// Spellings lists other ways to declare a version that is installed.
	Spellings []string
}

func (p Package) present() bool { return p.Status >= Broken }

// is reports whether p has the declared version; any will do for an empty one.
func (p Package) is(version string) bool {
	return version == "" || version == p.Version || slices.Contains(p.Spellings, version)
}

// database is what a package manager knows to be on the machine. Concurrent
// plans share it, so it is never modified.
type database struct {
	manager  string
	packages map[string]Package
	// providers lists, for a virtual name, the packages that provide it.
	providers map[string][]string
	// native is dpkg's own architecture.
	native string
	// interrupted says that dpkg's journal is not empty, and unfinished that
	// some package is [Broken].
	interrupted, unfinished bool
}

// canonical spells a name as apt prints it.
func (d *database) canonical(name string) string {
	if bare, arch, _ := strings.Cut(name, ":"); d.native != "" && (arch == d.native || arch == "all") {
		return bare
	}
	return name
}

// machine is the database with what why-run has predicted laid over it.
type machine struct {
	*database
	host *host.Reader
}

func (m machine) find(name string) Package {
	name = m.canonical(name)
	if p, ok := host.Assumed[Package](m.host, m.manager+" "+name); ok {
		return p
	}
	p := m.packages[name]
	p.Name = name
	return p
}

func (m machine) assume(p Package) host.Effect { return host.Assume(m.manager+" "+p.Name, p) }

// installed returns those of the names that are installed.
func (m machine) installed(names []string) (found []Package) {
	for _, name := range names {
		if p := m.find(name); p.Status == Installed {
			found = append(found, p)
		}
	}
	return found
}

// standsFor returns the package of that name or else, unless a version is
// declared or it is to be removed, the installed packages that provide it.
func (m machine) standsFor(action Action, w Wanted) []Package {
	p := m.find(w.Name)
	if !p.present() && !p.Held && w.Version == "" && w.File == "" && !action.removes() {
		if providers := m.installed(m.providers[p.Name]); providers != nil {
			return providers
		}
	}
	return []Package{p}
}

// due reports whether the action may have to change p. Only the index can tell
// whether an upgrade does.
func due(action Action, p Package, version string) bool {
	switch action {
	case Install, Upgrade:
		return p.Status != Installed || !p.is(version) || action == Upgrade && version == ""
	case Remove:
		return p.present() && p.is(version)
	case Purge:
		return p.Status != Absent && p.is(version)
	case Lock:
		return !p.Held
	case Unlock:
		return p.Held
	default:
		return p.Status == Installed
	}
}
