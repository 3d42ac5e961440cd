package host

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strings"
)

func (s *factSources) hostname() factText {
	short, _, _ := strings.Cut(s.kernel().nodeName, ".")
	return factText(short)
}

// fqdn asks DNS only for a short name that the hosts file lacks.
func (s *factSources) fqdn(ctx context.Context) factText {
	name := s.kernel().nodeName
	if name == "" || strings.Contains(name, ".") {
		return factText(name)
	}
	if listed := canonicalInHosts(s.read("etc/hosts"), name); listed != "" {
		return factText(listed)
	}
	ctx, cancel := context.WithTimeout(ctx, factDeadline)
	defer cancel()
	canonical, _ := s.lookupName(ctx, name) // Without an answer the fact is null.
	return factText(strings.TrimSuffix(canonical, "."))
}

// canonicalInHosts returns the full form of a short name, or "" if it is not
// listed. Of the names beside it, it prefers one that extends it, and never
// takes localhost for the machine's own name.
func canonicalInHosts(hosts, name string) string {
	canonical := ""
	for line := range strings.Lines(hosts) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 || !slices.ContainsFunc(fields[1:], func(alias string) bool { return strings.EqualFold(alias, name) }) {
			continue
		}
		for _, alias := range fields[1:] {
			if short, _, dotted := strings.Cut(alias, "."); dotted && strings.EqualFold(short, name) {
				return alias
			}
		}
		if strings.HasPrefix(fields[1], "localhost") {
			fields[1] = name
		}
		canonical = cmp.Or(canonical, fields[1])
	}
	return canonical
}

func lookupCanonicalName(ctx context.Context, name string) (string, error) {
	return (&net.Resolver{PreferGo: true}).LookupCNAME(ctx, name)
}
