package compile

import (
	"cmp"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/converge/converge/engine/internal/lang"
)

type dependency struct {
	name string
	at   hcl.Range
}

func (p *pass) readDepends(b *block, scope *lang.Scope) (depends []dependency) {
	var names []string
	if _, isMap := b.get("depends").(*hclsyntax.ObjectConsExpr); isMap {
		p.errorf(b.placeOf("depends"), "Invalid depends", `Write a list of names, without versions: depends = ["nginx"].`)
	} else if read(p, b, "depends", scope, &names) {
		at := elementRanges(b.get("depends"))
		for i, name := range names {
			depends = append(depends, dependency{name, at[min(i, len(at)-1)]})
		}
	}
	slices.SortStableFunc(depends, func(a, b dependency) int { return cmp.Compare(a.name, b.name) })
	return depends
}

// orderCookbooks lists the cookbooks of the run list, each after its
// dependencies in alphabetical order. Those that the site file itself depends
// on or includes come last.
func (p *pass) orderCookbooks(recipes []recipeName) {
	for _, recipe := range recipes {
		p.placeCookbook(dependency{recipe.cookbook, recipe.at})
	}
	for _, d := range p.depends {
		p.placeCookbook(d)
	}
	for _, recipe := range includedBy(p.ownRecipe, "") {
		p.placeCookbook(dependency{recipe.cookbook, recipe.at})
	}
}

// includedBy returns the recipes that a body may include.
func includedBy(body *block, current string) (recipes []recipeName) {
	for _, b := range body.blocks {
		if b.keyword == "section" {
			recipes = append(recipes, includedBy(b, current)...)
		} else if b.keyword == "include_recipe" && len(b.labels) == 1 {
			if recipe, err := parseRecipeName(b.label(), current, b.at); err == nil {
				recipes = append(recipes, recipe)
			}
		}
	}
	return recipes
}

func (p *pass) placeCookbook(d dependency) {
	c, err := p.cookbook(d.name)
	if !p.report(lang.Located(err, d.at, "Unknown cookbook")) {
		p.muteMissingCookbook()
		return
	}
	if c.loaded {
		return
	}
	c.loaded = true
	if name := path.Join(c.dir, "metadata.hcl"); p.files.isFile(name) {
		if metadata := p.parse(name); metadata == nil {
			p.muteMissingCookbook()
		} else {
			p.conforms(metadata, shape{noun: "metadata", arguments: []string{"depends", "name", "version", "description", "maintainer", "license"}})
			scope := (*lang.Scope)(nil).InCookbook(c)
			read(p, metadata, "version", scope, &c.version)
			for _, d := range p.readDepends(metadata, scope) {
				p.placeCookbook(d)
			}
		}
	} else if p.files.rubyHint(name) != "" {
		p.withoutRuby([]string{path.Join(c.dir, "metadata.rb")})
	}
	p.ordered = append(p.ordered, c)
}

// cookbookFile is a file of one phase.
type cookbookFile struct {
	*cookbook
	path string
}

// list returns the files in one folder of every cookbook, in loading order.
func (p *pass) list(folder string) (all []cookbookFile) {
	for _, c := range p.ordered {
		names, err := p.files.walk(path.Join(c.dir, folder), ".hcl", ".rb")
		names = p.withoutRuby(names)
		p.report(lang.Located(err, flagRange(), "Cannot read the cookbook"))
		if i := slices.Index(names, path.Join(c.dir, "attributes/default.hcl")); i > 0 {
			names = slices.Concat(names[i:i+1], names[:i], names[i+1:])
		}
		for _, name := range names {
			all = append(all, cookbookFile{c, name})
		}
	}
	return all
}

// prefetch starts parsing the files of some phases, and then the recipes.
func (p *pass) prefetch(recipes []recipeName, phases ...[]cookbookFile) {
	if p.forked {
		return // The other forks have the other cores.
	}
	var names []string
	for _, file := range slices.Concat(phases...) {
		names = append(names, file.path)
	}
	for _, recipe := range recipes {
		if c, err := p.cookbook(recipe.cookbook); err == nil && !p.included[recipe.String()] {
			names = append(names, c.recipePath(recipe.recipe))
		}
	}
	p.files.prefetch(names)
}
