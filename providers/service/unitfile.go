package service

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/providers/pattern"
)

// Sections is a unit file: the values of each key of each section.
type Sections map[string]map[string][]string

var settingName = pattern.Lazy(`^[A-Za-z][\w.-]*$`)

// Render returns the text of the file: Unit first, Install last, and the rest
// by name. It refuses whatever would not stay on its own line.
func (s Sections) Render() (string, error) {
	rank := map[string]int{"Unit": -1, "Install": 1}
	var blocks []string
	for _, section := range slices.SortedFunc(maps.Keys(s), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(a, b))
	}) {
		if !settingName().MatchString(section) {
			return "", fmt.Errorf("%q cannot name a section", section)
		}
		var block strings.Builder
		block.WriteString("[" + section + "]\n")
		for _, key := range slices.Sorted(maps.Keys(s[section])) {
			if !settingName().MatchString(key) {
				return "", fmt.Errorf("%q cannot name a setting", key)
			}
			for _, value := range s[section][key] {
				if strings.ContainsAny(value, "\n\r\x00") {
					return "", fmt.Errorf("%s.%s holds a line break; for several values, give a list", section, key)
				}
				if continues(value) {
					return "", fmt.Errorf("%s.%s ends in a backslash, which would join the next line to it", section, key)
				}
				block.WriteString(key + "=" + value + "\n")
			}
		}
		blocks = append(blocks, block.String())
	}
	return strings.Join(blocks, "\n"), nil
}

// continues reports whether a line ends in a backslash that is not escaped.
func continues(line string) bool {
	line = strings.TrimRight(line, " \t\r\n")
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}

// settingKeys returns the keys that have a value once the files are read in order.
func settingKeys(h *host.Reader, paths ...string) (map[string]bool, error) {
	keys := map[string]bool{}
	for _, path := range paths {
		if file, err := h.Stat(path); errors.Is(err, fs.ErrNotExist) || file.Kind == host.Device {
			continue
		}
		text, err := h.ReadFile(path)
		if err != nil {
			return nil, err
		}
		addKeys(keys, string(text))
	}
	return keys, nil
}

func addKeys(keys map[string]bool, text string) {
	continued := false
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.IndexAny(line, "#;") == 0 {
			continue
		}
		if key, value, found := strings.Cut(line, "="); found && !continued && value == "" {
			delete(keys, strings.TrimSpace(key))
		} else if found && !continued {
			keys[strings.TrimSpace(key)] = true
		}
		continued = continues(line)
	}
}
