package compile

import (
	"errors"
	"fmt"
	"path"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/inventory"
)

// readTables loads the folder that xcat_tables names into the inventory.
func (p *pass) readTables(file *block, scope *lang.Scope) {
	if read(p, file, "xcat_tables", scope, &p.tablesDir); p.tablesDir != "" && p.options.TablesDir != "" {
		p.tablesDir = p.options.TablesDir
	}
	if p.tablesDir == "" {
		return
	}
	dir := p.inSite(p.tablesDir)
	if !p.files.isDir(dir) {
		p.errorf(file.placeOf("xcat_tables"), "Invalid xcat_tables", "There is no folder %s.", dir)
		p.muteMissingTables()
		return
	}
	for _, mistake := range p.inventory.LoadTables(p.files.sub(dir), dir) {
		// The source is not shown, since a row may hold a password.
		start := hcl.Pos{Line: mistake.Line, Column: max(mistake.Column, 1), Byte: mistake.Line}
		p.report(lang.Located(mistake.Err, hcl.Range{Filename: mistake.File, Start: start, End: start}, "Invalid table"))
		p.muteMissingTables()
	}
	p.inventory.Disclose(p.postscriptTemplates)
}

// muteMissingTables hides what follows from a table that was not loaded.
func (p *pass) muteMissingTables() {
	p.mute("Invalid node range", "Cannot read the table", "Call to table failed", "Call to table_rows failed")
}

// Inventory returns the nodes and their tables.
func (c *Cluster) Inventory() *inventory.Inventory { return c.base.inventory }

// inSite returns the path in the site's FS of one that the site wrote.
func (s *Site) inSite(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(s.own.dir, name)
}

// postscriptTemplates returns the text of every mypostscript.tmpl of the site.
func (s *Site) postscriptTemplates() (templates []string, _ error) {
	names, err := s.files.walk(s.own.dir, path.Ext(inventory.TemplateName))
	for _, name := range names {
		if path.Base(name) == inventory.TemplateName {
			saved, unreadable := s.files.read(name, lang.MaxSource)
			text, _ := lang.DecodeText(name, saved) // The node reports a wrong encoding.
			templates, err = append(templates, string(text)), errors.Join(err, unreadable)
		}
	}
	return templates, err
}

func (s *Site) addTableFunctions() {
	type record struct {
		table, node string
		value       cty.Value
	}
	var latest atomic.Pointer[record] // An expression often reads several columns of one.
	var rows memo[cty.Value]
	siteTable := sync.OnceValue(s.siteTable)
	s.library.Add("table", lang.Function{Min: 1, Max: 2, Call: func(c *lang.Call) (cty.Value, error) {
		t, err := s.table(c.Text(0))
		if err != nil {
			return cty.NilVal, err
		} else if t.Name == "site" && len(c.Args) == 1 {
			return siteTable(), nil
		} else if !t.PerNode() {
			return cty.NilVal, fmt.Errorf("the rows of %s are not about nodes; use table_rows(%[1]q)", t.Name)
		}
		node, err := s.nodeArgument(c, t)
		if err != nil {
			return cty.NilVal, err
		}
		if r := latest.Load(); r != nil && r.table == t.Name && r.node == node {
			return r.value, nil
		}
		value, err := s.record(t, node)
		if err == nil {
			latest.Store(&record{t.Name, node, value})
		}
		return value, err
	}})
	s.library.Add("table_rows", textFunction(func(_ *lang.Eval, name string) (cty.Value, error) {
		return rows.get(name, func() (cty.Value, error) { return s.tableRows(name) })
	}))
}

func (s *Site) table(name string) (*inventory.Table, error) {
	switch {
	case s.Node.Name == "":
		return nil, errors.New("it cannot be used in the blocks that declare nodes and run lists")
	case s.tablesDir == "":
		return nil, errors.New("the site has no xcat_tables")
	case s.inventory.Table(name) == nil:
		return nil, fmt.Errorf("there is no table %q.%s", name, lang.Choices(name, s.inventory.TableNames()))
	}
	return s.inventory.Table(name), nil
}

// nodeArgument returns the node that a call of table() is about.
func (s *Site) nodeArgument(c *lang.Call, t *inventory.Table) (node string, _ error) {
	listed, listing := c.Eval.Context.Value(listingNodes{}).(string)
	acting, isActing := c.Eval.Context.Value(actingFor{}).(string)
	switch {
	case len(c.Args) > 1:
		node = c.Text(1)
	case listing:
		node = listed
	case isActing:
		return acting, nil
	case s.attributes.anonymous:
		return "", dependsOnNode()
	default:
		s.attributes.nameRead.Store(true)
		return s.Node.Name, nil
	}
	// try must not hide it: a fleet run would then differ from a local one.
	if errs := lang.Located(s.inventory.CheckReadable(node, t.Name), c.Range(), "Cannot read the table"); errs != nil && node != s.Node.Name {
		return "", errs
	}
	return node, nil
}

func (s *Site) record(t *inventory.Table, node string) (cty.Value, error) {
	fields := make(map[string]cty.Value, len(t.Columns))
	for _, column := range t.Columns {
		text, err := s.inventory.Value(node, inventory.Attribute{Table: t.Name, Column: column})
		if err != nil {
			return cty.NilVal, err
		}
		fields[column] = s.cell(column, text)
	}
	return cty.ObjectVal(fields), nil
}

func (s *Site) siteTable() cty.Value {
	fields := map[string]cty.Value{}
	for key, text := range s.inventory.Site() {
		fields[lang.String(key).AsString()] = s.cell(key, text)
	}
	return cty.ObjectVal(fields)
}

func (s *Site) tableRows(name string) (cty.Value, error) {
	t, err := s.table(name)
	switch {
	case err != nil:
		return cty.NilVal, err
	case t.PerNode() || name == "site":
		return cty.NilVal, fmt.Errorf("use table(%q) for this table", name)
	case t.HoldsSecrets():
		return cty.NilVal, fmt.Errorf("%s holds passwords, which a fleet run sends only to a postscript template; use secret()", name)
	}
	var rows []cty.Value
	for _, row := range t.Rows() {
		fields := make(map[string]cty.Value, len(t.Columns))
		for _, column := range t.Columns {
			fields[column] = s.cell(column, row[column])
		}
		rows = append(rows, cty.ObjectVal(fields))
	}
	return cty.TupleVal(rows), nil
}

func (s *Site) cell(column, text string) cty.Value {
	if text == "" {
		return lang.Null()
	} else if inventory.IsSecret(column) {
		return s.library.Secret(lang.String(text))
	}
	return lang.String(text)
}
