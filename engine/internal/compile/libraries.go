package compile

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/events"
)

// phase is one kind of cookbook file.
type phase struct {
	event events.Kind
	shape shape
	// consequence is the error that a file which fails to load would cause.
	consequence string
}

// load calls visit with each block of a phase, the site file's last.
func (p *pass) load(phase phase, files []cookbookFile, inSiteFile []*block, visit func(*cookbook, *block)) {
	for _, file := range files {
		body := p.parse(file.path, phase.consequence)
		if body == nil {
			continue
		}
		p.conforms(body, phase.shape)
		for _, b := range body.blocks {
			visit(file.cookbook, b)
		}
		p.Loaded = append(p.Loaded, events.Event{Kind: phase.event, Path: file.path})
		if !p.forked {
			p.files.parsed.values.Delete(file.path)
		}
	}
	for _, b := range inSiteFile {
		visit(p.own, b)
	}
}

func (p *pass) loadLibraries(files []cookbookFile) {
	var checks []func()
	libraries := phase{events.LibraryFileLoaded, shape{noun: "a library", blocks: []string{"function"}}, "Unknown function"}
	p.load(libraries, files, p.functions, func(c *cookbook, b *block) {
		if !p.conforms(b, shape{noun: "a function", labelled: true, arguments: []string{"params", "result", "doc"}, required: []string{"result"}}) {
			p.mute("Unknown function")
			return
		}
		if !hclsyntax.ValidIdentifier(b.label()) {
			p.errorf(b.at, "Invalid function name", "Use letters, digits and underscores.")
		}
		params, result := p.readParams(b.get("params")), b.get("result")
		p.report(p.library.Define(b.label(), params, result, c.scope(), b.at))
		checks = append(checks, func() { p.report(p.library.Check(result, append(recipeNames(), params...))) })
	})
	// A function may call one that is defined later.
	for _, check := range checks {
		check()
	}
}

func (p *pass) readParams(list lang.Expr) (params []string) {
	if list == nil {
		return nil
	}
	exprs, diags := hcl.ExprList(list)
	if diags.HasErrors() {
		p.errorf(list.Range(), "Invalid params", "Write a list of names: params = [host, port].")
	}
	for _, expr := range exprs {
		name := hcl.ExprAsKeyword(expr)
		if name == "" || slices.Contains(params, name) {
			p.errorf(expr.Range(), "Invalid parameter", "Each is a different name, without quotes: params = [host, port].")
		}
		params = append(params, name)
	}
	return params
}
