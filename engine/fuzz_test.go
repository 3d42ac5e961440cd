package engine_test

import (
	"os"
	"path"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"golang.org/x/tools/txtar"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/resources"
)

// Each is a site file, and then the other files in txtar's form.
var fuzzedSites = []string{
	`run_list = ["role[web]", "recipe[app::two@1]"]
environment "prod" {
  override { app = { port = 81 } }
}
node "n[1-3],test" {
  groups = ["g"]
  labels = { a = "b" }
  environment = "prod"
  normal { peers = nodes("g")[*].name }
}
-- roles/web.json --
{"run_list": ["app"], "env_run_lists": {"prod": ["app"]}, "default_attributes": {"app": {"bin": ["a"]}}}
-- data_bags/b/i.json --
{"id": 1}
-- cookbooks/app/metadata.hcl --
version = "1"
depends = []
-- cookbooks/app/attributes/default.hcl --
default { app = { port = 80, log = "${node.app.port}", bin = append(["jq"]) } }
-- cookbooks/app/recipes/default.hcl --
include_recipe "::two" { when = data_bag("b").i.id > 0 }
-- cookbooks/app/recipes/two.hcl --
template "t" { variables = { l = node.app.bin } }
-- cookbooks/app/templates/t.tpl --
%{ for x in l }
${x}
%{ endfor }
`,
	`function "f" {
  params = [a]
  result = a == null ? 1 : f(null)
}
resource "r" {
  default_action = ["go"]
  property "p" {
    type     = list(object({ a = optional(number, 1), b = map(string) }))
    default  = []
    required = ["go"]
  }
  property "q" {
    allowed   = [1, "x"]
    default   = f(self.name)
    sensitive = true
  }
  action "go" {
    file "f" {
      for_each = host::glob("*")
      name     = each.value
    }
  }
}
r "x" { p = { b = { c = 1 } } }
log "l" { message = jsonencode(declared("r")) }
`,
	`locals { made = host::output("touch ran", { timeout = "2m" }) }
section "s" {
  for_each = { a = 1 }
  when     = s.value > 0
  assert {
    condition = true
    message   = "m"
  }
  file "f" {
    content = local.made
    mode    = "0644"
    owner   = 0
    backup  = false
    only_if = ["touch ran", host::exists("x")]
    notifies "run" {
      resource = ["execute[touch ran]"]
      timing   = "before"
    }
  }
}
execute "touch ran" {
  environment = { A = 1 }
  returns     = [0, 1]
  retries     = 1
  subscribes "run" { resource = "file[f]" }
}
cookbook_file "c" { checksum = filesha256("c") }
-- files/c --
`,
}

// No site makes a compile panic or do anything.
func FuzzCompile(f *testing.F) {
	for _, site := range fuzzedSites {
		f.Add(site, "app.extra=[1]")
	}
	dir, types := f.TempDir(), resources.Builtin()
	f.Fuzz(func(t *testing.T, site, assignment string) {
		for _, ofThisMachine := range []string{"facts", "host-", "secret"} {
			if strings.Contains(site, ofThisMachine) {
				return
			}
		}
		archive, memory := txtar.Parse([]byte(site)), afero.NewMemMapFs()
		for _, file := range append(archive.Files, txtar.File{Name: "site.hcl", Data: archive.Comment}) {
			if name := path.Clean(file.Name); path.Ext(path.Dir(name)) == "" && !strings.Contains(name, "..") && name != "." && !path.IsAbs(name) {
				_ = afero.WriteFile(memory, name, file.Data, 0o644)
			}
		}
		_, err := engine.Compile(t.Context(), engine.Config{FS: memory, Dir: dir, Types: types, NodeName: "test", Set: []string{assignment}})
		for _, d := range engine.Diagnostics(err) {
			if d.Summary == "Cannot be evaluated" || strings.Contains(d.Detail, "panicked:") {
				t.Fatalf("a panic was recovered: %v", err)
			}
		}
		if made, _ := os.ReadDir(dir); len(made) > 0 {
			t.Fatalf("the compile made %s", made[0].Name())
		}
	})
}

func TestTheFuzzedSitesCompile(t *testing.T) {
	for _, site := range fuzzedSites {
		archive := txtar.Parse([]byte(site))
		s := newSite(t, string(archive.Comment))
		for _, file := range archive.Files {
			s.Write(file.Name, string(file.Data))
		}
		if _, err := engine.Compile(t.Context(), s.Config); err != nil {
			t.Error(err)
		}
	}
}
