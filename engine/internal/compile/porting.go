package compile

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/internal/lang"
)

// What a site that was ported from Chef or Terraform may still have in it.

// withoutRuby returns the .hcl files among names, and warns of each Ruby file
// that none of them replaces.
func (p *pass) withoutRuby(names []string) []string {
	for _, name := range names {
		if ported := strings.TrimSuffix(name, ".rb") + ".hcl"; extension(name) == ".rb" && !slices.Contains(names, ported) {
			p.warnf(hcl.Range{Filename: name}, "Ruby is not read", "Port it to %s.", path.Base(ported))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return extension(name) == ".rb" })
}

// rubyHint says, after a space, that there is a Ruby file where name was sought.
func (f *files) rubyHint(name string) string {
	if ruby := strings.TrimSuffix(name, path.Ext(name)) + ".rb"; f.isFile(ruby) {
		return " There is " + ruby + ", but Ruby is not read."
	}
	return ""
}

// insteadOfProperty returns, after a space, what to write for another tool's property.
func insteadOfProperty(name string) string {
	return map[string]string{
		"count":          " Use for_each = range(N).",
		"depends_on":     " Resources run in the order that they are written.",
		"compile_time":   " Nothing runs at compile time; what reads the machine with host:: waits for its turn.",
		"delayed_action": " Have another resource notify it.",
		"login":          " A command already gets the HOME and the groups of its user.",
		"default_env":    " PATH already has the system's folders.",
	}[name]
}

// useAliases renames the arguments that Chef has another name for.
func (k *kind) useAliases(b *block) {
	for i, a := range b.arguments {
		if name := k.aliases[a.name]; name != "" && b.get(name) == nil {
			b.arguments[i].name = name
		}
	}
}

// unwrapItem returns a data bag item without the envelope that knife may save.
func unwrapItem(item cty.Value) (cty.Value, error) {
	fields := item.AsValueMap()
	if raw, wrapped := fields["raw_data"]; wrapped && !raw.IsNull() && raw.Type().IsObjectType() && item.Type().HasAttribute("json_class") {
		item, fields = raw, raw.AsValueMap()
	}
	for field := range maps.Values(fields) {
		if t := field.Type(); t.IsObjectType() && t.HasAttribute("encrypted_data") && t.HasAttribute("iv") {
			return item, errors.New("it is an encrypted data bag item; move its values to secrets with converge secret set")
		}
	}
	return item, nil
}

// checkUnmatched warns of a node that seems meant for a block that it misses.
func (p *pass) checkUnmatched(n *node) {
	if len(p.nodeBlocks) == 0 || p.nodeBlocks[n.Name] != nil || p.options.RunList != nil || p.options.test != nil {
		return
	}
	if short, _, _ := strings.Cut(n.Name, "."); p.nodeBlocks[short] != nil {
		p.warnf(flagRange(), "No node block matches", "The node is called %q; --node-name %s would match one.", n.Name, short)
	} else if len(n.runList) == 0 && len(p.ownRecipe.blocks) == 0 {
		p.warnf(flagRange(), "No node block matches", "The node is called %q, so it has nothing to run. Use --node-name for this machine, or --nodes for others.", n.Name)
	}
}

// checkSelf finds the properties that a body reads and its type lacks, also in
// an action that nothing calls yet.
func (p *pass) checkSelf(b *block, known []string) {
	for _, a := range b.arguments {
		if _, literal := lang.LiteralText(a.expr); literal {
			continue
		}
		for key, at := range lang.KeysRead(a.expr, "self") {
			if !slices.Contains(known, key) {
				p.errorf(at, "Unknown property", "There is no self.%s.%s", key, lang.Choices(key, known))
			}
		}
	}
	for _, inner := range b.blocks {
		p.checkSelf(inner, known)
	}
}
