package compile

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/internal/lang"
)

// jsonFile is a role, an environment or a node as Chef saves it.
type jsonFile struct {
	*pass
	name   string
	fields map[string]cty.Value
}

func (p *pass) openJSON(name string, value cty.Value, err error) (jsonFile, bool) {
	if !p.report(lang.Located(err, hcl.Range{Filename: name}, "Cannot read the file")) {
		return jsonFile{}, false
	}
	return jsonFile{p, name, value.AsValueMap()}, true
}

func readJSON[T any](f jsonFile, key string, target *T) {
	if value, set := f.fields[key]; set && !value.IsNull() {
		f.report(decodeArgument(key, f.files.findKey(f.name, key), lang.Result{Value: value}, target))
	}
}

// runList is nil if the file has none.
func (f jsonFile) runList() []runItem {
	var items []string
	readJSON(f, "run_list", &items)
	return f.parseRunList(items, f.files.findKey(f.name, "run_list"))
}

func (f jsonFile) attributes(key string, level lang.Level) definitions {
	value, set := f.fields[key]
	if !set || value.IsNull() {
		return nil
	}
	at := f.files.findKey(f.name, key)
	if !lang.IsMap(value.Type()) {
		f.errorf(at, "Invalid "+key, "It must be an object, not %s.", lang.Describe(value))
		return nil
	}
	return f.valueDefinitions(value.AsValueMap(), level, at)
}

// expect reports keys that look like a slip for a known one. Chef's files have
// many others, which mean nothing here.
func (f jsonFile) expect(known ...string) {
	for _, key := range lang.Keys(cty.ObjectVal(f.fields)) {
		if hint := lang.DidYouMean(key, known); hint != "" && !slices.Contains(known, key) {
			f.errorf(f.files.findKey(f.name, key), "Unknown key", "%q means nothing in this file.%s", key, hint)
		}
	}
}

func (p *pass) readChefJSON(keyword, path string) {
	value, err := p.files.json(path)
	f, ok := p.openJSON(path, value, err)
	if !ok {
		p.mute("Unknown " + keyword)
		return
	}
	name, at := stem(path), p.files.findKey(path, "name")
	readJSON(f, "name", &name)
	switch keyword {
	case "role":
		f.expect("run_list", "env_run_lists", "default_attributes", "override_attributes")
		var lists map[string][]string
		readJSON(f, "env_run_lists", &lists)
		p.addRole(name, &role{
			at: at, runList: f.runList(), envLists: p.envRunLists(lists, p.files.findKey(path, "env_run_lists")),
			attributes: append(f.attributes("default_attributes", lang.RoleDefault), f.attributes("override_attributes", lang.RoleOverride)...),
		})
	case "environment":
		f.expect("default_attributes", "override_attributes")
		p.addEnvironment(name, &environment{
			at, append(f.attributes("default_attributes", lang.EnvironmentDefault), f.attributes("override_attributes", lang.EnvironmentOverride)...),
		})
	default:
		f.expect("run_list", "chef_environment", "normal")
		node := &nodeBlock{at: p.files.findKey(path, "chef_environment"), runList: f.runList(), normal: f.attributes("normal", lang.Normal)}
		readJSON(f, "chef_environment", &node.environment)
		p.addNodes(name, nil, node, at)
	}
}

// readNodeJSON reads the file of --json-attributes: a run list, if it has one,
// and normal attributes.
func (p *pass) readNodeJSON() (runList []runItem, normal definitions) {
	name := p.options.NodeJSONName
	value, err := p.files.decodeJSON(name, p.options.NodeJSON)
	f, ok := p.openJSON(name, value, err)
	if !ok {
		return nil, nil
	}
	runList = f.runList()
	delete(f.fields, "run_list")
	return runList, p.valueDefinitions(f.fields, lang.Normal, p.files.findKey(name))
}
