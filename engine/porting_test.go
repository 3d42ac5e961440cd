package engine_test

import "testing"

func TestSlipsFromOtherToolsAreRefused(t *testing.T) {
	beside := files{
		"templates/argument.tpl":           "echo ${1}",
		"templates/ported.erb":             "port <%= @port %>",
		"templates/chain.tpl":              "%{ if true }a%{ elsif false }b%{ endif }",
		"templates/two.tpl":                "%{ if true }a%{ else if false }b%{ endif }",
		"cookbooks/old/recipes/default.rb": "",
		"roles/old.rb":                     "",
		"data_bags/locked/a.json":          `{"id": "a", "password": {"encrypted_data": "x", "iv": "y"}}`,
		"data_bags/noted/a.json":           "{\n// why\n}",
	}
	for site, want := range map[string]string{
		`template "argument" {}`:                                "write $${1}",
		`bash "x" { code = "echo ${2}" }`:                       "write $${2}",
		`template "x" { source = "ported.erb" }`:                "Templates are HCL",
		`template "chain" {}`:                                   "There is no else if",
		`template "two" {}`:                                     "There is no else if",
		`file "x" { verify = "check %{path}" }`:                 "write %%{",
		"file \"x\" {\ncontent = <<-EOT \na\nEOT\n}":            "not even a space",
		`log "x" { message = node.platform }`:                   "Did you mean facts.platform?",
		`log "x" { message = var.x }`:                           "read as node.x",
		`log "x" { message = data_bag_item("a", "b") }`:         `data_bag("BAG").ITEM`,
		`log "x" { message = data_bag("locked").a.id }`:         "encrypted data bag item",
		`log "x" { message = data_bag("noted").a.id }`:          "JSON has no comments",
		`log "x" { only_if = host::output("echo true") }`:       "would run the output",
		`log "x" { depends_on = [] }`:                           "in the order that they are written",
		`log "x" { action = [] }`:                               `write "nothing"`,
		`file "x" { mode = host::exists("y") ? "0600" : 644 }`:  `write "0644"`,
		`run_list = ["old"]`:                                    "default.rb, but Ruby is not read",
		`run_list = ["role[old]"]`:                              "old.rb, but Ruby is not read",
		`depends = { old = ">= 1" }`:                            "without versions",
		custom("unused", `log "x" { message = self.nme }`+"\n"): `Did you mean "name"?`,
	} {
		t.Run(site, func(t *testing.T) {
			s := newSite(t, site+"\n"+conf("first"), beside)
			s.Apply().Fails(want)
			absent(t, s, "first")
		})
	}
}

func TestWhatMayBeASlipIsAWarning(t *testing.T) {
	s := newSite(t, `run_list = ["half"]
node "web1" {}
default {
  app    = { version = 1 }
  sysctl = { "vm.swappiness" = 60 }
}
log "x" { message = jsonencode([node.sysctl, data_bag("b").wrapped]) }
apt_update { action = "nothing" }
file "f" { user = "no-such-user" }`, files{
		"cookbooks/half/metadata.rb":           "",
		"cookbooks/half/attributes/default.rb": "",
		"cookbooks/half/recipes/default.hcl":   "",
		"data_bags/b/wrapped.json":             `{"json_class": "Chef::DataBagItem", "raw_data": {"id": "w"}}`,
	})
	s.Config.NodeName, s.Config.Set = "web1.example.com", []string{"app.verison=2", `sysctl["vm.swappiness"]=1`}
	s.Apply().Fails("Port it to metadata.hcl", "Port it to default.hcl", "--node-name web1 would match",
		`Nothing else sets node.app.verison. Did you mean "version"?`, `[{"vm.swappiness":1},{"id":"w"}]`, `user "no-such-user" does not exist`)
	s.Config.Set = []string{"app.list[0]=x"}
	s.Apply().Fails("Invalid --set")
}
