package compile

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/inventory"
	"github.com/converge/converge/engine/resource"
)

func (e *env) Inventory() *inventory.Inventory {
	e.site.attributes.nameRead.Store(true)
	return e.site.inventory
}

func (e *env) Folder(name string) (fs.FS, error) {
	if !fs.ValidPath(path.Clean(name)) {
		return nil, fmt.Errorf("%q is outside the site's folder", name)
	}
	dir := e.site.inSite(name)
	if !e.site.files.isDir(dir) {
		return nil, fmt.Errorf("the folder %s: %w", dir, fs.ErrNotExist)
	}
	return e.site.files.sub(dir), nil
}

func (e *env) Conceal(secrets ...string) {
	e.loaded.Sensitive = true
	for _, secret := range secrets {
		e.site.library.Remember(secret)
	}
}

func (e *env) Function(name string) (resource.Function, error) {
	site, ctx := e.site, e.eval.Context
	if known := site.library.Names(); !slices.Contains(known, name) {
		return nil, fmt.Errorf("no library has a function %q.%s", name, lang.DidYouMean(name, known))
	}
	return func(node, argument string) (string, bool, error) {
		call := &hclsyntax.FunctionCallExpr{Name: name, Args: []lang.Expr{&hclsyntax.LiteralValueExpr{Val: lang.String(argument)}}}
		eval := &lang.Eval{Context: context.WithValue(ctx, actingFor{}, node), Library: site.library}
		result, errs := eval.Value(call, site.own.scope())
		if errs != nil && errs[0].Summary == anonymityBroken {
			return "", false, errs
		} else if errs != nil {
			return "", false, fmt.Errorf("%s(%q): %s", name, argument, site.failure(errs).Error())
		}
		value, secret := lang.Unmark(result.Value)
		text, err := convert.Convert(value, cty.String)
		switch {
		case result.Needs != 0:
			return "", false, fmt.Errorf("%s cannot use host:: or declared here", name)
		case secret && site.options.rendering && site.HasStandIns():
			return "", false, fmt.Errorf("%s returns a secret, and a secret of the site cannot be decrypted here", name)
		case err != nil:
			return "", false, fmt.Errorf("%s must return a string, not %s", name, lang.Describe(value))
		case text.IsNull():
			return "", secret, nil
		}
		return lang.Text(text), secret, nil
	}, nil
}
