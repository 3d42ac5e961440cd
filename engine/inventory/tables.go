package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// tables is what an inventory knows from a folder of xCAT tables.
type tables struct {
	byName map[string]*Table
	site   map[string]string
	// joiners has the delimiter of each column in site.hierarchicalattrs.
	joiners map[string]string
	// excluded is site.excludenodes, or nil.
	excluded expr
	dynamic  []dynamicGroup
	// substitutions has a *substitution for the text of each regex attribute.
	substitutions sync.Map
}

// LoadTables reads the tabdump files of a folder, which messages call dir, and
// adds the nodes and groups of nodelist. It goes before any [Inventory.Declare].
func (inv *Inventory) LoadTables(folder fs.FS, dir string) (errs []*TableError) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return []*TableError{{File: dir, Err: err}}
	}
	inv.byName = map[string]*Table{}
	for _, entry := range entries {
		name, isCSV := strings.CutSuffix(strings.ToLower(entry.Name()), ".csv")
		// Hidden files, a spreadsheet's locks and xCAT's logs say nothing of a node.
		if isCSV && strings.IndexAny(name, ".~") != 0 && !slices.Contains([]string{"auditlog", "eventlog", "token"}, name) {
			errs = append(errs, inv.loadTable(folder, entry.Name(), name, path.Join(dir, entry.Name()))...)
		}
	}
	if errs == nil && len(inv.byName) == 0 {
		errs = []*TableError{{File: dir, Err: errors.New("the folder has no table; each is a file such as nodelist.csv")}}
	}
	if errs != nil {
		return errs
	}
	inv.readExcerpt()
	return slices.Concat(inv.readNodelist(), inv.readDynamicGroups(), inv.readSite())
}

func (inv *Inventory) loadTable(folder fs.FS, base, name, file string) []*TableError {
	info, err := fs.Stat(folder, base)
	var saved []byte
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case inv.byName[name] != nil:
		err = fmt.Errorf("%s is the same table", inv.byName[name].file)
	default:
		saved, err = fs.ReadFile(folder, base)
	}
	if err != nil {
		return []*TableError{{File: file, Err: err}}
	}
	t, mistake := parseTable(name, file, saved)
	if mistake != nil {
		return []*TableError{mistake}
	}
	inv.byName[name] = t
	return append(t.index(), inv.checkSubstitutions(t)...)
}

func (inv *Inventory) readNodelist() (errs []*TableError) {
	t := inv.Table(nodelist)
	if t == nil {
		return nil
	} else if !t.PerNode() {
		return []*TableError{t.errorf(1, "the header has no column node")}
	}
	inv.nodes = make(map[string][]string, len(t.rows))
	for _, r := range t.rows {
		node := r.cells[t.key]
		if !validName(node) {
			errs = append(errs, t.errorf(r.line, "node %s %s", quote(node), nameRule))
			continue
		}
		inv.nodes[node] = nil
		for group := range strings.SplitSeq(t.cell(&r, "groups"), ",") {
			if group = strings.TrimSpace(group); validName(group) {
				inv.join(group, node)
			} else if group != "" {
				errs = append(errs, t.errorf(r.line, "group %s %s", quote(group), nameRule))
			}
		}
	}
	return errs
}

func (inv *Inventory) readSite() (errs []*TableError) {
	t := inv.Table("site")
	if t == nil {
		return nil
	}
	inv.site, inv.joiners = map[string]string{}, map[string]string{}
	for _, r := range t.rows {
		key, value := strings.TrimSpace(t.cell(&r, "key")), t.cell(&r, "value")
		if _, repeated := inv.site[key]; repeated || key == "" {
			errs = append(errs, t.errorf(r.line, "the key %s is empty or repeated", quote(key)))
		}
		if inv.site[key] = value; key == "excludenodes" && value != "" {
			var err error
			if inv.excluded, err = inv.parse(value, rangeUse{lasting: true}); err != nil {
				errs = append(errs, t.errorf(r.line, "excludenodes: %w", err))
			}
		}
	}
	for item := range strings.SplitSeq(inv.site["hierarchicalattrs"], ",") {
		column, delimiter, _ := strings.Cut(strings.TrimSpace(item), ":")
		inv.joiners[column] = cmp.Or(delimiter, ",")
	}
	return errs
}

// Table returns the table of that name, or nil.
func (inv *Inventory) Table(name string) *Table { return inv.byName[name] }

// TableNames returns the names of the tables, sorted.
func (inv *Inventory) TableNames() []string { return slices.Sorted(maps.Keys(inv.byName)) }

// Site returns the keys and values of the site table. The caller must not modify them.
func (inv *Inventory) Site() map[string]string { return inv.site }
