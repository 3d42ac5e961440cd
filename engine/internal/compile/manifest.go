package compile

import (
	"io/fs"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/inventory"
)

// manifest is the site file, with the roles, environments and nodes beside it.
type manifest struct {
	runList      []runItem
	depends      []dependency
	cookbookPath []string
	// tablesDir is the folder of xCAT tables as it is written, or empty.
	tablesDir string
	// mirror has more paths of the site that nodes need.
	mirror []string

	roles        map[string]*role
	environments map[string]*environment
	inventory    *inventory.Inventory
	// nodeBlocks has the blocks that match each node, in order.
	nodeBlocks map[string][]*nodeBlock

	// The site file's own part of each phase.
	functions, attributeLevels, customTypes []*block
	ownRecipe                               *block
}

// definitions is attribute definitions that wait for the scope of a node.
type definitions []lang.Definition

type role struct {
	at         hcl.Range
	runList    []runItem
	envLists   map[string][]runItem
	attributes definitions
}

type environment struct {
	at         hcl.Range
	attributes definitions
}

type nodeBlock struct {
	at          hcl.Range
	environment string
	labels      map[string]string
	// runList is nil if the block sets none.
	runList []runItem
	normal  definitions
}

// readManifest reports whether the site file could be read. scope has facts,
// but no node: these files decide what the node is.
func (p *pass) readManifest(scope *lang.Scope) bool {
	file, err := p.files.parse(p.options.Path)
	if !p.report(lang.Located(err, flagRange(), "Cannot read the site")) {
		return false
	}
	p.manifest = &manifest{
		cookbookPath: []string{"cookbooks"},
		roles:        map[string]*role{}, environments: map[string]*environment{},
		inventory: inventory.New(p.options.NodeName), nodeBlocks: map[string][]*nodeBlock{},
		ownRecipe: &block{},
	}
	p.conforms(file, shape{noun: "the site file", arguments: []string{"run_list", "cookbook_path", "mirror", "depends", "xcat_tables"}, anyBlock: true})
	p.runList = p.readRunList(file, scope)
	p.depends = p.readDepends(file, scope)
	if read(p, file, "cookbook_path", scope, &p.cookbookPath); p.options.CookbookPath != nil {
		p.cookbookPath = p.options.CookbookPath
	}
	read(p, file, "mirror", scope, &p.mirror)
	for _, name := range p.mirror {
		if _, err := p.files.fs.Stat(path.Join(p.own.dir, name)); p.options.CookbookPath == nil && (err != nil || !fs.ValidPath(path.Clean(name)) || path.Clean(name) == ".") {
			p.errorf(file.placeOf("mirror"), "Invalid mirror", "%q is not a file or folder inside the site's folder.", name)
		}
	}
	p.readTables(file, scope)

	for _, b := range file.blocks {
		switch _, isLevel := attributeLevel(b.keyword); {
		case p.readManifestBlock(b, scope):
		case b.keyword == "function":
			p.functions = append(p.functions, b)
		case b.keyword == "resource":
			p.customTypes = append(p.customTypes, b)
		case isLevel:
			p.attributeLevels = append(p.attributeLevels, b)
		default:
			p.ownRecipe.blocks = append(p.ownRecipe.blocks, b)
		}
	}
	for _, keyword := range []string{"role", "environment", "node"} {
		p.readManifestFolder(keyword, scope)
	}
	return true
}

func (p *pass) readManifestFolder(keyword string, scope *lang.Scope) {
	names, err := p.files.walk(path.Join(p.own.dir, keyword+"s"), ".hcl", ".json")
	p.report(lang.Located(err, flagRange(), "Cannot read the site"))
	p.files.prefetch(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return extension(name) != ".hcl" }))
	for _, name := range names {
		if extension(name) == ".json" {
			p.readChefJSON(keyword, name)
		} else if file := p.parse(name, "Unknown "+keyword); file != nil {
			p.conforms(file, shape{noun: "a file of " + keyword + "s", blocks: []string{"role", "environment", "node"}})
			for _, b := range file.blocks {
				p.readManifestBlock(b, scope)
			}
		}
	}
}

// parse returns the body of a file, or reports why not and mutes the errors
// that its absence would cause.
func (p *pass) parse(name string, consequences ...string) *block {
	file, err := p.files.parse(name)
	if !p.report(lang.Located(err, hcl.Range{Filename: name}, "Cannot read the file")) {
		p.mute(consequences...)
	} else if p.forked {
		return file.clone()
	}
	return file
}

// readManifestBlock reports whether b is a role, an environment or a node.
func (p *pass) readManifestBlock(b *block, scope *lang.Scope) bool {
	levels := []string{"default", "override"}
	switch b.keyword {
	case "role":
		if p.conforms(b, shape{noun: "a role", labelled: true, arguments: []string{"description", "run_list", "env_run_lists"}, blocks: levels}) {
			var lists map[string][]string
			read(p, b, "env_run_lists", scope, &lists)
			p.addRole(b.label(), &role{
				at: b.at, runList: p.readRunList(b, scope), envLists: p.envRunLists(lists, b.placeOf("env_run_lists")),
				attributes: p.readLevels(b, lang.RoleDefault, lang.RoleOverride),
			})
		}
	case "environment":
		if p.conforms(b, shape{noun: "an environment", labelled: true, arguments: []string{"description"}, blocks: levels}) {
			p.addEnvironment(b.label(), &environment{b.at, p.readLevels(b, lang.EnvironmentDefault, lang.EnvironmentOverride)})
		}
	case "node":
		if p.conforms(b, shape{noun: "a node", labelled: true, arguments: []string{"groups", "run_list", "environment", "labels"}, blocks: []string{"normal"}}) {
			node := &nodeBlock{at: b.placeOf("environment"), runList: p.readRunList(b, scope), normal: p.readLevels(b, lang.Normal, lang.Normal)}
			var groups []string
			read(p, b, "groups", scope, &groups)
			read(p, b, "environment", scope, &node.environment)
			read(p, b, "labels", scope, &node.labels)
			p.addNodes(b.label(), groups, node, b.at)
		}
	default:
		return false
	}
	return true
}

// readLevels reads the attribute blocks in b: override at the higher level,
// and any other at the lower.
func (p *pass) readLevels(b *block, lower, higher lang.Level) (all definitions) {
	for _, inner := range b.blocks {
		level := lower
		if inner.keyword == "override" {
			level = higher
		}
		all = append(all, p.readAttributeBlock(inner, level)...)
	}
	return all
}

func (p *pass) addRole(name string, r *role) {
	if earlier := p.roles[name]; earlier != nil {
		p.duplicate("role", name, r.at, earlier.at)
	}
	p.roles[name] = r
}

func (p *pass) addEnvironment(name string, e *environment) {
	if earlier := p.environments[name]; earlier != nil {
		p.duplicate("environment", name, e.at, earlier.at)
	}
	p.environments[name] = e
}

func (p *pass) addNodes(nodeRange string, groups []string, b *nodeBlock, at hcl.Range) {
	names, err := p.inventory.Declare(nodeRange, groups)
	p.report(lang.Located(err, at, "Invalid node range"))
	for _, name := range names {
		p.nodeBlocks[name] = append(p.nodeBlocks[name], b)
	}
}

func (p *pass) duplicate(noun, name string, at, earlier hcl.Range) {
	p.errorf(at, "Duplicate "+noun, "%q is defined here and at %s:%d.", name, earlier.Filename, earlier.Start.Line)
}
