//go:build system

package resources_test

import (
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

func TestCoreTypesAsRoot(t *testing.T) {
	resourcetest.InContainer(t)
	is := func(path, want string) string { return `test "$(stat -c '%U:%G %a' ` + path + `)" = '` + want + `'` }
	for name, c := range map[string]resourcetest.Case{
		"file": {
			Site:  "file \"f\" {\ncontent = \"x\"\nowner = \"nobody\"\ngroup = 33\nmode = \"4750\"\n}",
			Check: is("f", "nobody:www-data 4750"), Drifts: []string{"chown root f; chmod 4750 f", "chgrp root f", "echo y > f; chown root f"},
		},
		"file keeps an undeclared owner": {
			Site: `file "f" { content = "x" }`, Setup: "touch f; chown nobody:mail f; chmod 2755 f", Check: "grep -q x f; " + is("f", "nobody:mail 2755"),
		},
		"directory": {
			Site:  "directory \"d\" {\nowner = \"nobody\"\ngroup = \"mail\"\nmode = \"2770\"\n}\nfile \"d/f\" { mode = \"0644\" }",
			Check: is("d", "nobody:mail 2770") + "; " + is("d/f", "root:mail 644"), Drifts: []string{"chown root d"},
		},
		"link": {
			Site:  "link \"l\" {\nto = \"site.hcl\"\nowner = \"nobody\"\n}",
			Check: is("l", "nobody:root 777") + "; " + is("site.hcl", "root:root 644"), Drifts: []string{"chown -h root l"},
		},
		"commands": {
			Site: `execute "echo $(id -un):$(id -gn):$HOME > e" {
  user    = "www-data"
  cwd     = "d"
  not_if  = "test $(id -un) = www-data && test -e e"
}
bash "b" {
  code    = "id -gn > /dev/stdout; id -gn > d/b"
  user    = "www-data"
  group   = "mail"
  creates = "d/b"
}`,
			Setup: "install -d -m 777 d", Check: holds("d/e", "www-data:www-data:/var/www") + "; " + holds("d/b", "mail"),
		},
	} {
		t.Run(name, func(t *testing.T) { resourcetest.Run(t, resources.Builtin(), c) })
	}
}
