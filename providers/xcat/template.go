// Package xcat renders xCAT's mypostscript from a template and the tables, and
// reads back the lists of scripts that it holds.
package xcat

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/converge/converge/engine/inventory"
)

//go:embed mypostscript.tmpl
var defaultTemplate string

// Site is what a template's tokens read.
type Site struct {
	Inventory *inventory.Inventory
	// Folder has the scripts, and perhaps a template. It may be nil.
	Folder fs.FS
	// Function finds what a #Subroutine calls.
	Function func(name string) (Function, error)
	// Resolve returns the address of a name that the hosts table lacks, or nothing.
	Resolve func(name string) string
}

// Function is a #Subroutine of the site, called on behalf of a node.
type Function = func(node, argument string) (result string, secret bool, err error)

// Template is a parsed mypostscript.tmpl. It is safe for concurrent use.
type Template struct {
	Site
	parts []part
	// size is about that of a script.
	size int
	// images and addresses have what is worked out once for each name.
	images, addresses sync.Map
}

// A part is literal text, and the token that follows it, if any.
type part struct {
	text  string
	token token
	// quote is the one that the text before the token has left open on its line.
	quote string
}

// A token adds its output to a script.
type token func(*rendering)

// Load parses the folder's template or, if it has none, the default one.
func Load(site Site) (*Template, error) {
	t := &Template{Site: site}
	text, err := t.read(inventory.TemplateName)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = defaultTemplate, nil
	}
	if err != nil {
		return nil, err
	}
	return t, t.parse(text)
}

func (t *Template) parse(text string) error {
	var errs []error
	var literal strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.HasPrefix(line, "##") {
			continue
		}
		expanded, err := t.include(line)
		for line := range strings.Lines(expanded) {
			err = cmp.Or(err, t.parseLine(line, &literal))
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s:%d: %w", inventory.TemplateName, number, err))
		}
	}
	t.parts, t.size = append(t.parts, part{text: literal.String()}), 2*len(text)
	return errors.Join(errs...)
}

// parseLine adds the parts that end in a line, and leaves the rest in literal.
func (t *Template) parseLine(line string, literal *strings.Builder) error {
	if table, rest, ok := cutToken(line, "tabdump(", ")"); ok {
		if !isShellName(table) {
			return fmt.Errorf("tabdump(%.60s) names no table", table)
		}
		t.parts, line = append(t.parts, part{text: literal.String(), token: t.once(func(r *rendering) { r.tabdump(table) })}), rest
		literal.Reset()
	}
	for quote := ""; line != ""; {
		found, rest, err := t.tokenAt(line)
		if err != nil {
			return err
		} else if found != nil {
			t.parts, line = append(t.parts, part{literal.String(), found, quote}), rest
			literal.Reset()
			continue
		}
		length := 1
		switch c := line[:1]; {
		case c == `\` && quote != "'" && len(line) > 1 && strings.Contains(`\"'`, line[1:2]):
			length = 2
		case c == quote:
			quote = ""
		case quote == "" && (c == `"` || c == "'"):
			quote = c
		}
		literal.WriteString(line[:length])
		line = line[length:]
	}
	return nil
}

// cutToken returns what is between start, which text begins with, and end.
func cutToken(text, start, end string) (inside, rest string, ok bool) {
	if inside, ok = strings.CutPrefix(text, start); !ok {
		return "", text, false
	}
	return strings.Cut(inside, end)
}

// once returns a token that is the same for every node, and so is rendered once.
func (t *Template) once(render token) token {
	rendered := sync.OnceValue(func() *rendering {
		r := &rendering{Template: t}
		render(r)
		return r
	})
	return func(r *rendering) { r.add(rendered()) }
}
