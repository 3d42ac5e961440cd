package compile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/converge/converge/engine/internal/lang"
)

// runItem is a role or a recipe.
type runItem struct {
	role string
	recipeName
}

type recipeName struct {
	cookbook, recipe string
	// version is what "cookbook@1.2.3" asks for.
	version string
	at      hcl.Range
}

func (r recipeName) String() string { return r.cookbook + "::" + r.recipe }

func isPlainName(name string) bool {
	return name != "" && name[0] != '.' && !strings.ContainsAny(name, "[]/\\:@, \t\n\x00")
}

// parseRecipeName reads "cookbook" or "cookbook::recipe". In the cookbook
// current, "::recipe" will do.
func parseRecipeName(text, current string, at hcl.Range) (recipeName, error) {
	name, version, _ := strings.Cut(text, "@")
	cookbook, recipe, qualified := strings.Cut(name, "::")
	if !qualified {
		recipe = "default"
	} else if cookbook == "" {
		cookbook = current
	}
	if !isPlainName(cookbook) || !isPlainName(recipe) {
		return recipeName{}, fmt.Errorf(`%q names no recipe; write "COOKBOOK" or "COOKBOOK::RECIPE"`, text)
	}
	return recipeName{cookbook, recipe, version, at}, nil
}

func parseRunItem(text string, at hcl.Range) (runItem, error) {
	text = strings.TrimSpace(text)
	if kind, rest, bracketed := strings.Cut(text, "["); bracketed {
		name, closed := strings.CutSuffix(rest, "]")
		switch {
		case closed && kind == "role" && name != "":
			return runItem{role: name, recipeName: recipeName{at: at}}, nil
		case closed && kind == "recipe":
			text = name
		default:
			return runItem{}, fmt.Errorf("%q is neither role[NAME] nor recipe[NAME]", text)
		}
	}
	recipe, err := parseRecipeName(text, "", at)
	return runItem{recipeName: recipe}, err
}

// parseRunList keeps the difference between nil and empty.
func (p *pass) parseRunList(texts []string, at ...hcl.Range) []runItem {
	if texts == nil {
		return nil
	}
	items := []runItem{}
	for i, text := range texts {
		place := at[min(i, len(at)-1)]
		if item, err := parseRunItem(text, place); p.report(lang.Located(err, place, "Invalid run list")) {
			items = append(items, item)
		}
	}
	return items
}

func (p *pass) readRunList(b *block, scope *lang.Scope) []runItem {
	var texts []string
	if !read(p, b, "run_list", scope, &texts) {
		return nil
	}
	return p.parseRunList(texts, elementRanges(b.get("run_list"))...)
}

// elements returns the elements of a list literal, or else expr alone.
func elements(expr lang.Expr) []lang.Expr {
	if list, ok := expr.(*hclsyntax.TupleConsExpr); ok && len(list.Exprs) > 0 {
		return list.Exprs
	}
	return []lang.Expr{expr}
}

func elementRanges(expr lang.Expr) (ranges []hcl.Range) {
	for _, element := range elements(expr) {
		ranges = append(ranges, element.Range())
	}
	return ranges
}

func (p *pass) envRunLists(lists map[string][]string, at hcl.Range) map[string][]runItem {
	parsed := map[string][]runItem{}
	for environment, texts := range lists {
		parsed[environment] = p.parseRunList(texts, at)
	}
	return parsed
}

// expand replaces each role by its run list, depth first and once, and gives n
// its roles and their attributes. Unknown roles are returned as they are.
func (m *manifest) expand(n *node) (recipes []recipeName, unknown []runItem) {
	seen := map[string]bool{}
	var visit func([]runItem)
	visit = func(items []runItem) {
		for _, item := range items {
			r := m.roles[item.role]
			switch {
			case item.role == "":
				recipes = append(recipes, item.recipeName)
			case r == nil:
				unknown = append(unknown, item)
			case !seen[item.role]:
				seen[item.role], n.Roles = true, append(n.Roles, item.role)
				if list, special := r.envLists[n.Environment]; special {
					visit(list)
				} else {
					visit(r.runList)
				}
				// After those it includes, so that it beats them.
				n.roleAttributes = append(n.roleAttributes, r.attributes...)
			}
		}
	}
	visit(n.runList)
	return recipes, unknown
}

func (p *pass) expandRunList(n *node) []recipeName {
	recipes, unknown := p.expand(n)
	for _, item := range unknown {
		p.errorf(item.at, "Unknown role", "The site has no role %q.%s", item.role,
			cmp.Or(p.files.rubyHint(path.Join(p.own.dir, "roles", item.role+".hcl")), lang.Choices(item.role, slices.Sorted(maps.Keys(p.roles))), " Define it in the site file, or under roles/ as .hcl or .json."))
		p.muteMissingCookbook()
	}
	p.Node = n.Node
	return recipes
}

// muteMissingCookbook hides what follows from a cookbook that was not loaded.
func (p *pass) muteMissingCookbook() {
	p.mute("Unknown function", "Unknown attribute", "Unknown resource type", unknownTarget, unknownSource)
}
