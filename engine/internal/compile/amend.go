package compile

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/converge/converge/engine/internal/lang"
)

// amend gives a resource block the arguments that Options.Amend has for its type.
func (p *pass) amend(b *block) {
	amendments := p.options.Amend[b.keyword]
	for _, name := range slices.Sorted(maps.Keys(amendments)) {
		value, _, err := lang.DecodeJSON([]byte(amendments[name]))
		if p.report(lang.Located(err, b.at, "Invalid "+name)) {
			b.arguments = slices.DeleteFunc(b.arguments, func(a argument) bool { return a.name == name })
			b.arguments = append(b.arguments, argument{name, &hclsyntax.LiteralValueExpr{Val: value, SrcRange: b.at}, b.at.Start})
		}
	}
}
