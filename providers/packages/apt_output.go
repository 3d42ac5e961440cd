package packages

import (
	"slices"
	"strings"
)

// policy is what the index offers under one name.
type policy struct {
	// name is as apt spells it, and candidate is empty for a virtual package.
	name, candidate string
	versions        []string
}

// parsePolicies reads `apt-cache policy NAME...`. A package that only a foreign
// architecture has is also listed under its bare name, which apt accepts for it.
func parsePolicies(output string) map[string]policy {
	var all []policy
	for line := range strings.Lines(output) {
		fields := strings.Fields(strings.TrimPrefix(line, " ***"))
		if len(fields) == 1 && line[0] != ' ' && strings.HasSuffix(fields[0], ":") {
			all = append(all, policy{name: strings.TrimSuffix(fields[0], ":")})
		}
		if len(all) == 0 || len(fields) < 2 {
			continue
		}
		switch last := &all[len(all)-1]; {
		case fields[0] == "Candidate:" && fields[1] != "(none)":
			last.candidate = fields[1]
		case strings.HasPrefix(line, " *** "), strings.HasPrefix(line, "     ") && line[5] != ' ':
			last.versions = append(last.versions, fields[0])
		}
	}
	byName := make(map[string]policy, len(all))
	for _, p := range all {
		byName[p.name] = p
		if bare, _, _ := strings.Cut(p.name, ":"); byName[bare].name == "" {
			byName[bare] = p
		}
	}
	return byName
}

// parseProviders reads `apt-cache showpkg NAME`.
func parseProviders(output string) (providers []string) {
	_, section, _ := strings.Cut(output, "\nReverse Provides:")
	for line := range strings.Lines(section) {
		if fields := strings.Fields(line); len(fields) > 0 {
			providers = append(providers, fields[0])
		}
	}
	slices.Sort(providers)
	return slices.Compact(providers)
}

// parseSimulation reads `apt-get --simulate`, whose lines are such as
// "Inst name [old] (new release [arch])" and "Remv name [old]".
func parseSimulation(output string) (changes []Change) {
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		c := Change{Package: Package{Name: fields[1]}}
		switch fields[0] {
		case "Inst":
			c.Action = Install
			if len(fields) > 2 && fields[2][0] == '[' {
				c.Action = Upgrade
			}
			_, rest, _ := strings.Cut(line, " (")
			c.To, _, _ = strings.Cut(rest, " ")
		case "Remv":
			c.Action = Remove
		case "Purg":
			c.Action = Purge
		default:
			continue
		}
		// apt may remove a package for a while, and then install it again.
		changes = append(slices.DeleteFunc(changes, func(old Change) bool { return old.Name == c.Name }), c)
	}
	return changes
}
