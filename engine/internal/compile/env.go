package compile

import (
	"io/fs"
	"iter"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/inventory"
	"github.com/converge/converge/engine/resource"
)

// env implements [resource.Env].
type env struct {
	site     *Site
	resource *Resource
	loaded   *Loaded
	eval     *lang.Eval
	// unforeseen is set when the run asks for an action that is not in asked.
	unforeseen bool
}

// sourceError is a file that a cookbook does not have.
type sourceError struct{ error }

func (e *env) Node() inventory.Node { return e.site.Node }

func (e *env) Known(properties ...string) bool {
	return !slices.ContainsFunc(properties, func(name string) bool { return slices.Contains(e.loaded.waiting, name) })
}

func (e *env) Only(action string) bool {
	asked := e.resource.asked
	return !e.unforeseen && slices.Contains(asked, action) &&
		!slices.ContainsFunc(asked, func(other string) bool { return other != action && other != resource.Nothing })
}

func (e *env) Declares(action string) bool { return slices.Contains(e.resource.Actions, action) }

func (e *env) Resources() iter.Seq[resource.Resource] {
	return func(yield func(resource.Resource) bool) {
		for r := range e.site.Root.All() {
			if !r.IsCustom() && !r.unnamed && !yield(r.loaded.Value) {
				return
			}
		}
	}
}

func (e *env) cookbook(source resource.Source) (*cookbook, error) {
	if len(source.Names) == 0 {
		return nil, resource.Invalid("source", "it names no file")
	}
	if source.Cookbook == "" {
		return e.resource.origin.cookbook, nil
	}
	c, err := e.site.cookbook(source.Cookbook)
	if err != nil {
		return nil, &resource.PropertyError{Property: "cookbook", Err: err}
	}
	return c, nil
}

func (e *env) File(source resource.Source) (*host.Content, error) {
	c, err := e.cookbook(source)
	if err != nil {
		return nil, err
	}
	if e.loaded.content, err = c.content(source.Names...); err != nil {
		return nil, &sourceError{err}
	}
	return e.loaded.content, nil
}

func (e *env) Tree(source resource.Source) (fs.FS, error) {
	c, err := e.cookbook(source)
	if err != nil {
		return nil, err
	}
	dir, err := c.find("files", e.site.files.isDir, source.Names...)
	if err != nil {
		return nil, &sourceError{err}
	}
	return e.site.files.sub(dir), nil
}

func (e *env) Render(source resource.Source, variables resource.Variables) (*host.Content, error) {
	c, err := e.cookbook(source)
	if err != nil {
		return nil, err
	}
	if source.Local && e.eval.Host == nil {
		e.loaded.needs |= lang.NeedsHost
		return nil, nil
	}
	template, err := e.template(c, source)
	if err != nil {
		return nil, err
	}
	values, set := variables.Opaque.(lang.Result)
	if !set && e.loaded.failed {
		return nil, nil // Its variables may be what failed.
	} else if !set {
		values.Value = cty.EmptyObjectVal
	}
	result, errs := e.eval.Render(template, c.scope(), values)
	if errs != nil {
		return nil, errs
	}
	if e.loaded.needs |= result.Needs; result.Needs != 0 {
		return nil, nil
	}
	text, secret := lang.Unmark(result.Value)
	e.loaded.Sensitive = e.loaded.Sensitive || secret
	e.loaded.content = host.Bytes([]byte(lang.Text(text)))
	return e.loaded.content, nil
}

func (e *env) template(c *cookbook, source resource.Source) (lang.Expr, error) {
	if !source.Local {
		found, err := c.findFile("templates", source.Names...)
		if err != nil {
			return nil, &sourceError{err}
		}
		return c.parseTemplate(found)
	}
	var src []byte
	var err error
	for _, name := range source.Names {
		if src, err = e.eval.Host.ReadFile(name); err == nil {
			return e.site.parseTemplate(name, src)
		}
	}
	errs := lang.Located(err, e.resource.block.placeOf("source"), "Cannot read the template")
	errs[0].Cause = err
	return nil, errs
}
