package xcat

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// errOutside is for a file that a node would not have.
var errOutside = errors.New("it is outside the folder of postscripts, so a node would not have it")

// read returns a text file of the folder. Its name may be as on an xCAT server,
// which keeps the folder at /install/postscripts.
func (t *Template) read(name string) (string, error) {
	onServer := path.Join(cmp.Or(t.Inventory.Site()["installdir"], "/install"), "postscripts") + "/"
	switch name = strings.TrimPrefix(path.Clean(name), onServer); {
	case !fs.ValidPath(name):
		return "", errOutside
	case t.Folder == nil:
		return "", fs.ErrNotExist
	}
	if info, err := fs.Stat(t.Folder, name); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", name)
	}
	saved, err := fs.ReadFile(t.Folder, name)
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(saved)) // What it cannot decode stays as it is.
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}

// include replaces each #INCLUDE:FILE# with the file's lines that are not blank.
func (t *Template) include(line string) (string, error) {
	const start = "#INCLUDE:"
	before, rest, _ := strings.Cut(line, start)
	name, after, ok := strings.Cut(rest, "#")
	if !ok {
		return line, nil
	}
	text, err := t.read(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s%s#: %w", start, name, err)
	}
	for _, table := range t.Inventory.TableNames() {
		// An excerpt has the rows of such a table that the template itself names.
		if found := t.Inventory.Table(table); found.HoldsSecrets() && !found.PerNode() &&
			(strings.Contains(text, "tabdump("+table+")") || strings.Contains(text, "#TABLE:"+table+":")) {
			return "", fmt.Errorf("%s%s#: only the template itself may read %s", start, name, table)
		}
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "##")
	})
	after, err = t.include(after)
	return before + strings.Join(lines, "\n") + after, err
}
