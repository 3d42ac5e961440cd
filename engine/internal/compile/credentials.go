package compile

import (
	"regexp"
	"strings"
)

// conceals reports whether the source of a property may hold a secret.
func (k *kind) conceals(name string) bool {
	if k.secret[name] || k.builtin == nil {
		return k.secret[name]
	}
	property := k.builtin.Property(name)
	return property != nil && property.Concealed
}

// maskURLs hides the user, password and query of each URL in a line of source.
// It keeps the columns, which diagnostics point at.
func maskURLs(line string) string {
	if !strings.Contains(line, "://") {
		return line
	}
	masked := []byte(line)
	for _, pattern := range []string{`://([^"]+)@`, `://[^"?\s]*\?([^"\s]+)`} {
		for _, at := range regexp.MustCompile(pattern).FindAllStringSubmatchIndex(line, -1) {
			copy(masked[at[2]:], strings.Repeat("*", at[3]-at[2]))
		}
	}
	return string(masked)
}
