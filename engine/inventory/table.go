package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Table is one xCAT table, without its disabled rows.
type Table struct {
	Name    string
	Columns []string

	file   string
	places map[string]int // of each column in a row
	rows   []row
	// byNode has the first row of each node or group, if the table is per node.
	byNode map[string]*row
	key    int
}

type row struct {
	line int
	// cells has one for each column; an empty one is unset.
	cells []string
}

// TableError is a mistake in a table's file. Line and Column are 0 if unknown.
type TableError struct {
	File         string
	Line, Column int
	Err          error
}

func (e *TableError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *TableError) Unwrap() error { return e.Err }

func (t *Table) errorf(line int, format string, args ...any) *TableError {
	return &TableError{File: t.file, Line: line, Err: fmt.Errorf(format, args...)}
}

// PerNode reports whether each row is about a node or a group. Like the other
// methods, it takes a nil table for an empty one.
func (t *Table) PerNode() bool { return t != nil && t.byNode != nil }

// Rows returns the rows as they are written, each with the cells that are set.
func (t *Table) Rows() []map[string]string {
	if t == nil {
		return nil
	}
	rows := make([]map[string]string, len(t.rows))
	for i, r := range t.rows {
		rows[i] = map[string]string{}
		for place, cell := range r.cells {
			if cell != "" {
				rows[i][t.Columns[place]] = cell
			}
		}
	}
	return rows
}

// HoldsSecrets reports whether the table has a column of passwords.
func (t *Table) HoldsSecrets() bool { return t != nil && slices.ContainsFunc(t.Columns, IsSecret) }

func (t *Table) cell(r *row, column string) string {
	if place, ok := t.places[column]; ok {
		return r.cells[place]
	}
	return ""
}

// IsSecret reports whether a column, or a key of the site table, holds a password.
func IsSecret(name string) bool {
	return strings.Contains(name, "passw") || slices.Contains([]string{"authkey", "privkey", "community", "snmpc"}, name)
}

// nodeColumn returns the column in which a table would name a node or a group.
func nodeColumn(table string) string {
	return cmp.Or(map[string]string{"switches": "switch", "mpa": "mpa", "ppcdirect": "hcp", "ppchcp": "hcp"}[table], "node")
}

// repeatsNodes reports whether a table has a second key, and so may have several
// rows for a node.
func repeatsNodes(table string) bool {
	return slices.Contains([]string{"switch", "prodkey", "mpa", "ppcdirect", "pduoutlet", "discoverydata"}, table)
}

// index finds the row of each node and group.
func (t *Table) index() (errs []*TableError) {
	key, perNode := t.places[nodeColumn(t.Name)]
	if !perNode {
		return nil
	}
	t.key, t.byNode = key, make(map[string]*row, len(t.rows))
	for i := range t.rows {
		r := &t.rows[i]
		name := strings.TrimSpace(r.cells[key])
		r.cells[key] = name
		switch earlier := t.byNode[name]; {
		case repeatsNodes(t.Name) && (name == "" || earlier != nil):
		case name == "":
			errs = append(errs, t.errorf(r.line, "the column %s is empty", t.Columns[key]))
		case earlier != nil:
			errs = append(errs, t.errorf(r.line, "%s already has a row, on line %d", quote(name), earlier.line))
		default:
			t.byNode[name] = r
		}
	}
	return errs
}
