package inventory

import (
	"slices"
	"strings"
)

// TemplateName is the file in a folder of postscripts that replaces the default template.
const TemplateName = "mypostscript.tmpl"

// Disclose gives the templates of a site. Of a table such as passwd, an excerpt
// has only the rows that one of them names. templates is called only if there
// is such a table.
func (inv *Inventory) Disclose(templates func() ([]string, error)) { inv.templates = templates }

func (inv *Inventory) disclosedRows(t *Table) ([]row, error) {
	if inv.templates == nil {
		return nil, nil
	}
	templates, err := inv.templates()
	var keys []string
	for line := range strings.Lines(strings.Join(templates, "\n")) {
		if strings.HasPrefix(line, "tabdump("+t.Name+")") {
			return t.rows, err
		} else if strings.HasPrefix(line, "##") {
			continue
		}
		for _, token := range strings.Split(line, "#TABLE:"+t.Name+":")[1:] {
			key, _, _ := strings.Cut(token, ":")
			keys = append(keys, key)
		}
	}
	var rows []row
	for i := range t.rows {
		if slices.ContainsFunc(keys, func(key string) bool { return t.find(key) == &t.rows[i] }) {
			rows = append(rows, t.rows[i])
		}
	}
	return rows, err
}

// Lookup returns a cell of the first row that has a key, such as
// "key=system,username=root". It is empty if there is none.
func (t *Table) Lookup(key, column string) string {
	if r := t.find(key); r != nil {
		return t.cell(r, column)
	}
	return ""
}

func (t *Table) find(key string) *row {
	if t == nil {
		return nil
	}
	pairs := strings.Split(key, ",")
	for i := range t.rows {
		if !slices.ContainsFunc(pairs, func(pair string) bool {
			column, value, paired := strings.Cut(pair, "=")
			return !paired || t.cell(&t.rows[i], column) != value
		}) {
			return &t.rows[i]
		}
	}
	return nil
}
