package faults

import (
	"fmt"
	"strings"
)

// path returns a path for the next resource to manage.
func (g *generator) path() string {
	path := fmt.Sprintf("%s/p%d", tree, len(g.paths))
	if g.tangled && g.paths != nil && g.oneIn(4) {
		path = pick(g.Rand, g.paths...) + pick(g.Rand, "", "", "", "/inner")
	}
	g.paths = append(g.paths, path)
	return path
}

// prepare adds a script for the starting state, in which $p is the path. In a
// tangled site it may find something else there.
func (g *generator) prepare(path, script string) {
	g.setup = append(g.setup, fmt.Sprintf("p=%s; { %s; } || %t", path, script, g.tangled))
}

func (g *generator) managing(parent *declaration, kind, action, path string) *declaration {
	d := g.declare(parent, kind, action)
	property := "path"
	if kind == "link" {
		property = "target_file"
	}
	if d.mark = path; g.tangled && !g.oneIn(8) {
		d.add("ignore_failure = true")
	}
	if g.tangled && action == "create" && kind != "directory" && g.oneIn(2) {
		d.add("force_unlink = true")
	}
	return d.add("%s = %q", property, path)
}

func (g *generator) newFile(parent *declaration, path string) *declaration {
	d := g.managing(parent, "file", "create", path)
	return d.add(`content = "new %s"`, d.name)
}

func (g *generator) file(parent *declaration) *declaration {
	path := g.path()
	if g.oneIn(8) {
		g.prepare(path, "echo old > $p")
		return g.managing(parent, "file", "delete", path).add(`action = "delete"`)
	}
	d := g.newFile(parent, path)
	switch g.IntN(6) {
	case 0:
		g.prepare(path, "printf 'new "+d.name+"' > $p; chmod 604 $p")
	case 1, 2:
		g.prepare(path, "echo old > $p; chmod 640 $p")
	}
	if g.oneIn(5) {
		// It takes several writes.
		g.files["files/"+d.name] = strings.Repeat("a line of "+d.name+"\n", 20_000)
		d.kind, d.lines[len(d.lines)-1] = "cookbook_file", fmt.Sprintf("source = %q", d.name)
	}
	if g.oneIn(2) {
		d.add(`mode = %q`, pick(g.Rand, "0600", "0755"))
	}
	if g.oneIn(8) {
		d.add(`verify = "test -s %%%%{path}"`)
	}
	if g.oneIn(6) {
		g.wait(d)
	}
	return g.blindGuard(d)
}

// directory returns a directory to delete, or one to make and a file in it.
func (g *generator) directory(parent *declaration) []*declaration {
	path := g.path()
	if g.oneIn(3) {
		g.prepare(path, "mkdir -p $p/sub && echo old > $p/sub/a && echo old > $p/b")
		return []*declaration{g.managing(parent, "directory", "delete", path).add(`action = "delete"`).add("recursive = true")}
	}
	path += pick(g.Rand, "", "/sub")
	dir := g.managing(parent, "directory", "create", path).add("recursive = true").add(`mode = "0750"`)
	inside := g.newFile(parent, path+"/inner")
	inside.noTarget = true
	return []*declaration{dir, inside}
}

func (g *generator) link(parent *declaration) *declaration {
	to := "elsewhere"
	if g.paths != nil {
		to = strings.TrimPrefix(pick(g.Rand, g.paths...), tree+"/")
	}
	path := g.path()
	d := g.managing(parent, "link", "create", path).add("to = %q", to)
	switch g.IntN(3) {
	case 0:
		g.prepare(path, "ln -s old $p")
	case 1:
		if !g.tangled {
			g.prepare(path, "echo old > $p")
			d.add("force_unlink = true")
		}
	}
	return d
}

// reader returns a file whose content depends on the machine.
func (g *generator) reader(parent *declaration) *declaration {
	source := g.readable()
	d := g.managing(parent, "file", "create", g.path())
	d.blind = true
	return d.add("content = "+pick(g.Rand,
		`try(host::read(%q), "none")`, `join(",", host::glob("%s*"))`, `host::output("cat %s 2>&1; true")`, `host::read(%q)`,
	), source)
}

// readable returns a path that a resource so far manages, or that a command
// makes without saying so.
func (g *generator) readable() string {
	if earlier := pick(g.Rand, append([]*declaration{{}}, g.all...)...); earlier.kind == "execute" {
		return tree + "/by-" + earlier.name
	}
	return pick(g.Rand, append([]string{"site.hcl"}, g.paths...)...)
}

func (g *generator) blindGuard(d *declaration) *declaration {
	if g.blind && g.oneIn(3) {
		d.blind, d.guarded, d.unconditional = true, true, false
		d.add("only_if = "+pick(g.Rand, `"test -e %s"`, `"test ! -e %s"`, `host::exists(%q)`, `!host::exists(%q)`), g.readable())
	}
	return d
}
