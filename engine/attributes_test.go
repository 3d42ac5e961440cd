package engine_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestPrecedence(t *testing.T) {
	levels := []string{
		`default { %s }`, `environment "prod" {\ndefault { %s }\n}`, `role "low" {\ndefault { %s }\n}`, `force_default { %s }`,
		`node "test" {\nnormal { %s }\n}`, `normal { %s }`, `override { %s }`, `role "high" {\noverride { %s }\n}`,
	}
	// Level n sets the keys from n up, so each key shows the highest level that has it.
	site, want := `run_list = ["role[high]", "role[low]"]`+"\n", []string{}
	for n := len(levels) - 1; n >= 0; n-- {
		var keys []string
		for key := n; key < len(levels); key++ {
			keys = append(keys, fmt.Sprintf("k%d = %d", key, n))
		}
		site += fmt.Sprintf(strings.ReplaceAll(levels[n], `\n`, "\n"), "v = {"+strings.Join(keys, ", ")+"}") + "\n"
		want = append([]string{fmt.Sprint(n)}, want...)
	}
	// Within normal, a node's block comes before the attribute files.
	s := newSite(t, site+`log "v" { message = join(" ", values(node.v)) }`)
	s.Config.Environment = "prod"
	equal(t, "winners", []string{strings.Join(want, " ")}, logged(s.Apply().OK()))
}

func TestAttributes(t *testing.T) {
	for name, c := range map[string]struct {
		site string
		set  []string
		want string
	}{
		"derived values see overrides": {
			site: "default { a = { dir = \"/opt\", log = \"${node.a.dir}/log\" } }\noverride { a = { dir = \"/srv\" } }",
			want: `{"dir":"/srv","log":"/srv/log"}`,
		},
		"what is overridden is not evaluated": {
			site: "default { a = { x = node.missing, y = { z = 1 / 0 } } }\noverride { a = { x = 1, y = null } }",
			want: `{"x":1,"y":null}`,
		},
		"lists replace":                     {site: "default { a = [1] }\nforce_default { a = [] }", want: `[]`},
		"append":                            {site: "default { a = [1, 1] }\noverride { a = append([3, 2]) }\nnormal { a = append([2, 1]) }", want: `[1,1,2,3]`},
		"append alone":                      {site: `default { a = append("x") }`, want: `["x"]`},
		"append chosen":                     {site: "default { a = [1] }\ndefault { a = true ? append([2]) : [] }", want: `[1,2]`},
		"a list replaces what was appended": {site: "default { a = append([1]) }\noverride { a = [2] }", want: `[2]`},
		"computed maps merge": {
			site: "default { a = { for k in [\"x\", \"y\"] : k => { n = 1 } } }\noverride { a = { x = { m = 2 } } }",
			want: `{"x":{"m":2,"n":1},"y":{"n":1}}`,
		},
		"a scalar hides the maps below it": {site: "default { a = { x = 1 } }\nnormal { a = 0 }\noverride { a = { y = 2 } }", want: `{"y":2}`},
		"an index reads one sibling":       {site: `default { a = { pick = "x", x = 1, y = node.a[node.a.pick], z = lookup(node.a, "w", 0) } }`, want: `{"pick":"x","x":1,"y":1,"z":0}`},
		"a computed map reads an override": {site: "default { a = merge({ y = node.a.x }) }\noverride { a = { x = 1 } }", want: `{"x":1,"y":1}`},
		"--set beats every level": {
			site: `force_override { a = { n = 1, keep = true } }`, set: []string{"a.n=8080", "a.v=15.10", "a.s=x=y", `a.l=["a"]`, "a.m=0644"},
			want: `{"keep":true,"l":["a"],"m":"0644","n":8080,"s":"x=y","v":"15.10"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.site+"\nlog \"a\" { message = jsonencode(node.a) }")
			s.Config.Set = c.set
			equal(t, "node.a", []string{c.want}, logged(s.Apply().OK()))
		})
	}
}

func TestAttributeMistakes(t *testing.T) {
	for site, want := range map[string]string{
		`default { a = { x = node.b, y = 1 } }` + "\ndefault { b = node.a.x }": "node.a.x -> node.b -> node.a.x",
		`default { a = { x = length(node.a) } }`:                               "node.a.x -> node.a -> node.a.x",
		`default { a = try(node.a, 1) }`:                                       "Circular definition",
		`default { a = host::read("x") }`:                                      "host:: in an attribute",
		`default { a = declared("file") }`:                                     "declared() is not allowed here",
		`default { name = "x" }`:                                               "node.name says what the node is",
		"default { a = 1 }\noverride { a = append([1]) }":                      "node.a is a number",
		"default {\n a { b = 1 }\n}":                                           "Write a = { ... }",
	} {
		t.Run(site, func(t *testing.T) { newSite(t, site).Apply().Fails("site.hcl:", want) })
	}
}

func TestChefRepository(t *testing.T) {
	s := newSite(t, `log "x" { message = jsonencode([node.a, node.roles, node.environment]) }`, files{
		"roles/base.json": `{"name": "base", "json_class": "Chef::Role", "run_list": ["recipe[app::dev]"],
			"env_run_lists": {"prod": ["recipe[app]"]}, "default_attributes": {"a": {"base": "${literal}", "both": "base"}}}`,
		"roles/web.json":         "\ufeff" + `{"run_list": ["role[base]", "role[web]"], "default_attributes": {"a": {"both": "web"}}, "override_attributes": {"a": {"env": "role"}}}`,
		"environments/prod.json": `{"name": "prod", "cookbook_versions": {}, "override_attributes": {"a": {"env": "prod"}}}`,
		"nodes/test.json":        `{"name": "test", "chef_environment": "prod", "run_list": ["role[web]"], "normal": {"a": {"node": 1, "j": 0}}}`,
		"extra.json":             `{"a": {"j": 2}}`,

		"cookbooks/app/recipes/default.hcl": `log "default" {}`,
	})
	s.Config.AttributesFile = s.Path("extra.json")
	want := []string{"default", `[{"base":"${literal}","both":"web","env":"prod","j":2,"node":1},["web","base"],"prod"]`}
	equal(t, "messages", want, logged(s.Apply().OK()))

	s.Write("roles/web.json", "{\n \"run_list\": [],\n}")
	s.Apply().Fails("web.json:3", "Invalid JSON")
	s.Write("roles/web.json", "{\n \"default_attribute\": {}\n}")
	s.Apply().Fails("web.json:2", `Did you mean "default_attributes"?`)
}

func TestNodeBlocks(t *testing.T) {
	s := newSite(t, `
run_list = ["missing"]
role "web" {}
role "edge" {}
node "web[01-03]" {
  groups   = ["web"]
  run_list = ["role[web]"]
  normal {
    id    = upper(node.name)
    peers = length(nodes("web"))
  }
}
node "web02" {
  groups   = ["edge"]
  run_list = ["role[edge]"]
  labels   = { rack = "r1" }
}
log "self" { message = jsonencode([node.groups, node.roles, node.id]) }
log "other" { message = jsonencode(nodes("edge")) }
`)
	s.Config.NodeName = "web02"
	equal(t, "messages", []string{
		`[["web","edge"],["web","edge"],"WEB02"]`,
		`[{"environment":"_default","groups":["web","edge"],"labels":{"rack":"r1"},"name":"web02","normal":{"id":"WEB02","peers":3},"roles":["web","edge"]}]`,
	}, logged(s.Apply().OK()))
}
