package engine_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/events"
)

const ruleType = `
resource "rule" {
  property "port" { type = number }
  property "from" {
    type    = list(string)
    default = "any-${self.name}"
  }
  action "add" {}
}
`

func TestRecipes(t *testing.T) {
	for name, c := range map[string]struct{ site, want string }{
		"lists keep their order, maps go by key": {`
log "l" {
  for_each = ["b", "a"]
  name     = "${each.key}${each.value}"
}
log "m" {
  for_each = { z = 1, y = 2, x = 3 }
  when     = each.value < 3
  name     = each.key
}`, "0b 1a y z"},
		"a when protects its for_each": {`
log "l" {
  when     = false
  for_each = node.missing
  name     = each.key
}`, ""},
		"sections nest, with locals for each round": {`
log "first" { message = local.tag }
locals { tag = "top" }
section "outer" {
  for_each = ["a", "b"]
  when     = local.tag != "skip"
  locals { tag = upper(outer.value) }
  section "inner" {
    for_each = [1, 2]
    log "x" { message = "${local.tag}${inner.value}" }
  }
}`, "top A1 A2 B1 B2"},
		"host reads wait for the resource, through locals and functions": {`
function "text" {
  params = [path]
  result = host::read(path)
}
locals { seen = text("f") }
file "f" { content = "one" }
log "a" { message = local.seen }
file "f" { content = "two" }
log "b" { message = local.seen }`, "one two"},
		"a guard protects the properties": {`
log "a" {
  message = host::read("nope")
  only_if = host::exists("nope")
}`, ""},
		"a body may depend on the host": {`
resource "each_file" {
  property "pattern" {}
  action "list" {
    locals { found = host::glob(self.pattern) }
    log "f" {
      for_each = local.found
      name     = each.value
    }
  }
}
file "a.x" {}
each_file "1" { pattern = "*.x" }
file "b.x" {}
each_file "2" { pattern = "*.x" }`, "a.x a.x b.x"},
		"self is read once, when the custom resource runs": {`
resource "twice" {
  property "text" {}
  action "run" {
    file "f" { content = "new" }
    log "t" { name = self.text }
  }
}
file "f" { content = "old" }
twice "x" { text = host::read("f") }`, "old"},
		"recursion that the host ends": {`
resource "climb" {
  action "run" {
    log "l" { name = self.name }
    climb "next" {
      name = "${self.name}x"
      when = host::exists(self.name)
    }
  }
}
file "x" {}
climb "x" {}`, "x xx"},
		"properties are typed, and null means the default": {`
resource "show" {
  default_action = ["a", "b"]
  property "n" {
    type    = number
    default = 1
  }
  property "l" { type = list(string) }
  property "o" {
    type    = object({ x = optional(bool, true) })
    default = {}
  }
  property "only_c" { required = ["c"] }
  action "a" {
    log "x" { message = jsonencode(self) }
  }
  action "b" {
    log "b" {}
  }
  action "c" {}
}
show "s" {
  n = null
  l = "one"
}`, `{"cookbook":".","l":["one"],"n":1,"name":"s","o":{"x":true},"only_c":null} b`},
		"declared sees the whole collection": {ruleType + `
resource "app" {
  action "run" {
    rule "inner" { port = 2 }
  }
}
locals { rules = declared("rule") }
rule "early" { port = 1 }
log "all" { message = join(",", [for r in local.rules : "${r.name}:${r.port}:${r.from[0]}:${r.action[0]}"]) }
app "a" {}
rule "late" {
  port = host::output("echo 3")
  from = "lan"
}
rule "left out" {
  port = 4
  when = false
}
log "builtin" { message = jsonencode([for d in declared("directory") : [d.path, d.mode, d.recursive]]) }
directory "d" {}`, `early:1:any-early:add,inner:2:any-inner:add,late:3:lan:add [["d",null,false]]`},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "messages", c.want, strings.Join(logged(newSite(t, c.site).Apply().OK()), " "))
		})
	}
}

func TestMistakes(t *testing.T) {
	const collect = "log \"all\" { message = jsonencode(declared(\"rule\")) }\n"
	for site, want := range map[string]string{
		`fiel "a" {}`:                           `Did you mean "file"?`,
		`file "a" { contnet = "" }`:             `Did you mean "content"?`,
		`file "a" { action = "craete" }`:        `Did you mean "create"?`,
		`file "a" { mode = 0644 }`:              `write "0644"`,
		`file "a" { mode = "0944" }`:            "octal",
		`file "a" { content = 15.10 }`:          "put it in quotes",
		`file {}`:                               `file "NAME" { ... }`,
		`file "a" { notifies = "x" }`:           "notifies is a block",
		`file "a" { for_each = [1] }`:           "Missing name",
		`file "a" { retry_delay = "2x" }`:       `a duration such as "2m"`,
		`file "a" { only_if = 1 }`:              "A guard is true or false",
		`link "a" {}`:                           `link[a] needs to for its action "create"`,
		`log "a" { level = "wran" }`:            `Did you mean "warn"?`,
		`template "a" {}`:                       "there is no a.tpl",
		`template "t" {}`:                       "write $${HOME}",
		`cookbook_file "a" {}`:                  "there is no a in",
		`include_recipe "ap" {}`:                `Did you mean "app"?`,
		`include_recipe "app::defualt" {}`:      `Did you mean "default"?`,
		`run_list = ["role[nope]"]`:             "Unknown role",
		`run_list = ["rol[web]"]`:               "neither role[NAME] nor recipe[NAME]",
		`runlist = []`:                          `Did you mean "run_list"?`,
		`file "a" { when = host::exists("x") }`: "Use only_if or not_if",
		"locals { p = host::read(\"x\") }\nfile \"a\" { name = local.p }":                                        "Keep the name fixed",
		"section \"s\" { for_each = host::glob(\"*\") }":                                                         "custom resource",
		"section \"s\" { for_each = declared(\"file\") }":                                                        "declared() is not allowed here",
		"locals { a = local.b }\nlocals { b = local.a }":                                                         "local.a -> local.b -> local.a",
		"assert {\ncondition = 1 > 2\nmessage = \"need more\"\n}":                                                "need more",
		"file \"a\" {\nwhen = false\ncontnet = \"\"\n}":                                                          "contnet",
		conf("a", notify("delayed", "run", "execute[b]")) + step("bb"):                                           `Did you mean "execute[bb]"?`,
		conf("a", notify("delayed", "rnu", "execute[b]")) + step("b"):                                            `Did you mean "run"?`,
		conf("a", notify("later", "run", "execute[b]")) + step("b"):                                              "Invalid timing",
		conf("a", delayed("b")) + step("b", "when = false"):                                                      "Its when is false",
		conf("a", delayed("b")) + custom("c", step("b")) + `c "x" {}`:                                            "cannot be reached from outside",
		conf("a", notify("delayed", "run", "b")):                                                                 "write type[name]",
		custom("c", "fiel \"a\" {}\n"):                                                                           `Did you mean "file"?`,
		custom("c", "log \"a\" { message = self.nmae }\n") + `c "x" {}`:                                          `Did you mean "name"?`,
		custom("c", "c \"again\" {}\n") + `c "x" {}`:                                                             "nest too deeply",
		custom("c") + custom("c"):                                                                                "defined here and at",
		custom("file"):                                                                                           "is built in",
		"function \"f\" { result = 1 }\nfunction \"f\" { result = 2 }":                                           "defined here and at",
		ruleType + `rule "a" {}`:                                                                                 "needs port",
		ruleType + `rule "a" { port = "x" }`:                                                                     "must be a number",
		ruleType + "rule \"a\" {\nport = 1\nfrom = 15.10\n}":                                                     "put it in quotes",
		ruleType + collect + "rule \"a\" {\nport = 1\nnot_if = \"false\"\n}":                                     "it has a guard",
		ruleType + collect + custom("c", "rule \"a\" { port = 1 }\n") + `c "x" { only_if = "true" }`:             "which has a guard",
		ruleType + collect + custom("c", "rule \"a\" {\nport = 1\nwhen = host::exists(\"x\")\n}\n") + `c "x" {}`: "depends on host::",
		ruleType + `rule "a" { port = length(declared("rule")) }`:                                                "Circular definition",
		custom("c", "template \"a\" { when = host::exists(\"x\") }\n") + `c "x" {}`:                              "there is no a.tpl",
		"resource \"c\" {\nproperty \"p\" { allowed = [\"tcp\", \"udp\"] }\n}\nc \"x\" { p = \"tpc\" }":          `Did you mean "tcp"?`,
	} {
		t.Run(site, func(t *testing.T) {
			s := newSite(t, site+"\n"+conf("first"), files{"templates/t.tpl": "${HOME}", "cookbooks/app/recipes/default.hcl": ""})
			result := s.Apply().Fails()
			if text := result.Text(); !strings.Contains(strings.ToLower(text), strings.ToLower(want)) {
				t.Errorf("the output lacks %q:\n%s", want, text)
			}
			if d := engine.Diagnostics(result.Err); len(d) != 1 || d[0].Line == 0 || len(d[0].Source) != 1 {
				t.Errorf("want one diagnostic, with a line and its source; got %+v", d)
			}
			absent(t, s, "first")
		})
	}
}

func TestMistakesComeTogether(t *testing.T) {
	s := newSite(t, `run_list = ["app"]
file "a" {
  mode    = 644
  content = node.typo
  notifies "run" { resource = "execute[nope]" }
}
template "t" {
  for_each = range(500)
  name     = "t${each.key}"
  source   = "t.tpl"
}
fiel "b" {}`, files{
		"templates/t.tpl":                      "${a}\n${b}\n",
		"cookbooks/app/attributes/default.hcl": "default { x = uper(1) }",
		"cookbooks/app/recipes/default.hcl":    "log \"x\" {\n  levl = 1\n}",
	})
	var got []string
	for _, d := range engine.Diagnostics(s.Apply().Err) {
		got = append(got, fmt.Sprintf("%s:%d %s", filepath.Base(d.File), d.Line, d.Summary))
	}
	equal(t, "diagnostics", []string{
		"default.hcl:1 Unknown function", "default.hcl:2 Unknown property",
		"site.hcl:3 Invalid mode", "site.hcl:4 Unknown attribute", "site.hcl:5 Unknown notification target", "site.hcl:12 Unknown resource type",
		"t.tpl:1 Unknown variable", "t.tpl:2 Unknown variable",
	}, got)
}

func TestALargeFileKeepsItsOrderAndLines(t *testing.T) {
	var site strings.Builder
	var want []string
	for i := range 3000 {
		fmt.Fprintf(&site, "log \"%d\" {\n  /* } */ level = trimspace(<<EOT\ninfo\nEOT\n  )\n}\n", i)
		want = append(want, fmt.Sprint(i))
	}
	equal(t, "messages", want, logged(newSite(t, site.String()).Apply().OK()))
	newSite(t, site.String()+`fiel "x" {}`).Apply().Fails("site.hcl:18001")
}

func TestPhasesAndCookbookOrder(t *testing.T) {
	s := newSite(t, `run_list = ["app"]`, files{
		"cookbooks/app/metadata.hcl":               `depends = ["zed", "base"]`,
		"cookbooks/app/attributes/a.hcl":           "",
		"cookbooks/app/attributes/default.hcl":     "",
		"cookbooks/app/recipes/default.hcl":        "include_recipe \"::more\" {}\ninclude_recipe \"app::more\" {}\nsite \"out\" {}",
		"cookbooks/app/recipes/more.hcl":           `include_recipe "app" {}`,
		"cookbooks/app/templates/own.tpl":          "the caller's",
		"cookbooks/base/libraries/sub/x.hcl":       "",
		"cookbooks/base/recipes/default.hcl":       `log "never" {}`,
		"cookbooks/base/templates/default/own.tpl": "the definer's",
		"cookbooks/base/resources/site.hcl": custom("site", `template "a" { source = "own.tpl" }`+"\n",
			"template \"b\" {\nsource = \"own.tpl\"\ncookbook = self.cookbook\n}\n"),
		"cookbooks/zed/metadata.hcl":       `depends = ["app"]`,
		"cookbooks/zed/attributes/z.hcl":   "",
		"cookbooks/unused/libraries/x.hcl": "not HCL",
	})
	var loaded []string
	for _, e := range s.Apply().OK().Events {
		if strings.HasSuffix(string(e.Kind), "_file_loaded") {
			loaded = append(loaded, strings.TrimPrefix(strings.TrimPrefix(e.Path, s.Dir+"/"), "cookbooks/"))
		}
	}
	equal(t, "files", []string{
		"base/libraries/sub/x.hcl", "zed/attributes/z.hcl", "app/attributes/default.hcl", "app/attributes/a.hcl",
		"base/resources/site.hcl", "app/recipes/default.hcl", "app/recipes/more.hcl", "site.hcl",
	}, loaded)
	equal(t, "templates", []string{"the definer's", "the caller's"}, []string{s.Read("a"), s.Read("b")})
}

func TestAnUnknownSubscriptionIsAWarning(t *testing.T) {
	result := traced(t, newSite(t, conf("conf")+step("a", `subscribes "run" { resource = "file[cnof]" }`)), "a", false)
	result.Says(string(events.Warning), `Did you mean "file[conf]"?`)
}
