package resources

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/converge/converge/providers/pattern"
)

// fstabEntry is a line of /etc/fstab, without its escapes.
type fstabEntry struct {
	source, point, fstype, options string
	dump, pass                     int
}

var fstabEscape = pattern.Lazy(`\\[0-3][0-7]{2}`)

func parseFstabLine(line string) (entry fstabEntry, ok bool) {
	fields := strings.FieldsFunc(line, func(c rune) bool { return c == ' ' || c == '\t' })
	if len(fields) < 3 || fields[0][0] == '#' {
		return entry, false
	}
	for i, field := range fields {
		fields[i] = fstabEscape().ReplaceAllStringFunc(field, func(escape string) string {
			code, _ := strconv.ParseUint(escape[1:], 8, 8)
			return string([]byte{byte(code)})
		})
	}
	fields = append(fields, []string{"defaults", "0", "0"}[min(len(fields)-3, 3):]...)
	entry = fstabEntry{source: fields[0], point: filepath.Clean(fields[1]), fstype: fields[2], options: fields[3]}
	entry.dump, _ = strconv.Atoi(fields[4])
	entry.pass, _ = strconv.Atoi(fields[5])
	return entry, true
}

func (e fstabEntry) String() string {
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, `\`, `\134`).Replace
	line := fmt.Sprintf("%s %s %s %s %d %d", escape(e.source), escape(e.point), escape(e.fstype), escape(e.options), e.dump, e.pass)
	if rest, isComment := strings.CutPrefix(line, "#"); isComment {
		return `\043` + rest
	}
	return line
}

// addTo makes e the only entry of fstab for its mount point.
func (e fstabEntry) addTo(fstab string) string {
	return withEntry(fstab, e.String(), func(line string) (string, bool) {
		have, ok := parseFstabLine(line)
		if have == e {
			return line, ok
		}
		return e.String(), ok && have.point == e.point
	})
}

// removeFrom deletes the entries for e's mount point and, if it has one, source.
func (e fstabEntry) removeFrom(fstab string) string {
	return withoutEntry(fstab, func(line string) (string, bool) {
		have, ok := parseFstabLine(line)
		return "", ok && have.point == e.point && (e.source == "" || sameSource(have.source, e.source))
	})
}

// sameSource overlooks a trailing slash, and the quotes of UUID="...".
func sameSource(a, b string) bool {
	plain := func(source string) string { return strings.TrimRight(strings.ReplaceAll(source, `"`, ""), "/") }
	return plain(a) == plain(b)
}

// sourceIsPath is false for server:/export, //server/share, UUID=... and tmpfs.
func (e fstabEntry) sourceIsPath() bool {
	return filepath.IsAbs(e.source) && !strings.HasPrefix(e.source, "//") && !slices.Contains([]string{"9p", "virtiofs", "ceph"}, e.fstype)
}

func (e fstabEntry) isBind() bool {
	return slices.ContainsFunc(strings.Split(e.options, ","), func(option string) bool { return option == "bind" || option == "rbind" })
}
