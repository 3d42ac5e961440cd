package xcat

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/inventory"
)

// Script is the mypostscript of one node.
type Script struct {
	Text []byte
	// Private is set if it holds a password, or anything of the passwd table.
	Private bool
	// Secrets has the passwords.
	Secrets []string
}

// rendering is a script being made. It keeps its first error, so that tokens
// need not return one.
type rendering struct {
	*Template
	Script
	node string
	err  error
}

// Render returns the script of a node.
func (t *Template) Render(node string) (Script, error) {
	r := &rendering{Template: t, node: node, Script: Script{Text: make([]byte, 0, t.size)}}
	for _, p := range t.parts {
		r.write(p.text)
		if p.token == nil {
			continue
		}
		start := len(r.Text)
		p.token(r)
		// Inside the template's quotes, ours would be text and the value would not.
		if output := r.Text[start:]; p.quote != "" && bytes.Contains(output, []byte("'")) {
			r.Text = append(r.Text[:start], p.quote+string(output)+p.quote...)
		}
	}
	return r.Script, r.err
}

func (r *rendering) write(texts ...string) {
	for _, text := range texts {
		r.Text = append(r.Text, text...)
	}
}

func (r *rendering) add(other *rendering) {
	r.Text, r.Secrets = append(r.Text, other.Text...), append(r.Secrets, other.Secrets...)
	r.Private, r.err = r.Private || other.Private, cmp.Or(r.err, other.err)
}

// quoted writes a value in single quotes. It stays on one line, so that it can
// pass neither for a marker nor, in a comment, for a command.
func (r *rendering) quoted(value string) {
	r.write("'", strings.ReplaceAll(strings.ReplaceAll(value, "'", `'\''`), "\n", `'$'\n''`), "'")
}

// word writes a value that xCAT leaves bare, with quotes only if it needs them.
func (r *rendering) word(value string) {
	if value == "" || isShellName(value) || host.Quote(value) == value {
		r.write(value)
	} else {
		r.quoted(value)
	}
}

// export writes what xCAT calls a pair.
func (r *rendering) export(name, value string) { r.exportAs(name, value, (*rendering).quoted) }

func (r *rendering) exportAs(name, value string, spell func(*rendering, string)) {
	if !isShellName(name) {
		r.err = cmp.Or(r.err, fmt.Errorf("the tables give the variable %.60q, which bash cannot name; use letters, digits and _", name))
	}
	r.write(name, "=")
	spell(r, value)
	r.write("\nexport ", name, "\n")
}

func isShellName(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(c rune) bool {
		return c != '_' && (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z')
	})
}

// keep returns a value of the inventory, and keeps its error.
func (r *rendering) keep(value string, err error) string {
	if r.err == nil {
		r.err = err
	}
	return value
}

func (r *rendering) value(table, column string) string {
	value := r.keep(r.Inventory.Value(r.node, inventory.Attribute{Table: table, Column: column}))
	r.guard(column, value)
	return value
}
