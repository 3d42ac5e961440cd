package runner

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/converge/converge/engine/internal/compile"
)

// selection is the resources that --only asks for. A nil one is all of them.
type selection struct {
	patterns []*regexp.Regexp
}

// newSelection fails for a pattern that matches nothing. In a pattern, * and ?
// are wildcards and brackets are themselves; a bare type means type[*].
func newSelection(patterns []string, root *compile.Collection) (*selection, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	all := &selection{}
	for _, pattern := range patterns {
		glob := pattern
		if !strings.ContainsAny(glob, "[*") {
			glob += "[*]"
		}
		expr, err := regexp.Compile("(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob)) + "$")
		if err != nil {
			return nil, fmt.Errorf("--only %q: %w", pattern, err)
		}
		if one := (&selection{[]*regexp.Regexp{expr}}); !one.reaches(root) {
			return nil, fmt.Errorf("--only %q matches no resource; an address looks like file[/etc/motd], and * stands for any text", pattern)
		}
		all.patterns = append(all.patterns, expr)
	}
	return all, nil
}

func (s *selection) matches(res *compile.Resource) bool {
	address := res.ID.String()
	return slices.ContainsFunc(s.patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(address) })
}

func (s *selection) reaches(c *compile.Collection) bool {
	for res := range c.All() {
		if s.matches(res) {
			return true
		}
	}
	return false
}

// narrow reports whether res runs. A custom resource that does not match runs
// for the sake of those inside it that do, and inner then selects them.
func (s *selection) narrow(res *compile.Resource) (inner *selection, selected bool) {
	if s == nil || s.matches(res) {
		return nil, true
	}
	return s, slices.ContainsFunc(res.Actions, func(action string) bool {
		body, _ := res.Body(action)
		return body != nil && s.reaches(body)
	})
}
