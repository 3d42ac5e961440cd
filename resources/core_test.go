package resources_test

import (
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

// hasMode and holds are checks for a case's scripts.
func hasMode(path, mode string) string {
	return "find " + path + " -prune -perm " + mode + " | grep -q ."
}
func holds(path, text string) string { return `test "$(cat ` + path + `)" = '` + text + `'` }

func TestCoreTypes(t *testing.T) {
	for name, c := range map[string]resourcetest.Case{
		"file": {
			Site:  "file \"f\" {\ncontent = \"good\"\nmode = \"0640\"\n}",
			Check: holds("f", "good") + "; " + hasMode("f", "640"),
			Drifts: []string{
				"rm f", "chmod 600 f", "echo more >> f", ": > f",
				"cp -p f old; printf evil > f; touch -r old f", // The same size and time.
			},
		},
		"file without content": {
			Site: `file "f" { mode = "2750" }`, Setup: "echo kept > f",
			Check: holds("f", "kept") + "; " + hasMode("f", "2750"), Drifts: []string{"chmod 644 f"},
		},
		"file keeps an undeclared mode": {
			Site: `file "f" { content = "new" }`, Setup: "echo old > f; chmod 4604 f", Check: holds("f", "new") + "; " + hasMode("f", "4604"),
		},
		"file through a link": {
			Site: `file "l" { content = "new" }`, Setup: "mkdir d; echo old > d/f; ln -s d/f l",
			Check: holds("d/f", "new") + `; test "$(readlink l)" = d/f`,
		},
		"file instead of a link": {
			Site:  "file \"l\" {\ncontent = \"new\"\nmanage_symlink_source = false\nforce_unlink = true\n}",
			Setup: "echo old > f; ln -s f l", Check: holds("l", "new") + "; " + holds("f", "old") + "; test ! -L l",
			Drifts: []string{"rm l; mkdir -p l/d"},
		},
		"file in place": {
			Site:  "file \"f\" {\ncontent = \"new\"\natomic_update = false\n}",
			Setup: "echo much longer > f; ln f twin", Check: holds("twin", "new"), Drifts: []string{"printf x > f"},
		},
		"file create_if_missing": {
			Site:  "file \"f\" {\ncontent = \"new\"\naction = \"create_if_missing\"\n}\nfile \"g\" {\ncontent = \"new\"\naction = \"create_if_missing\"\n}",
			Setup: "echo old > g", Check: holds("f", "new") + "; " + holds("g", "old"), Drifts: []string{"rm f"},
		},
		"file delete": {
			Site: `file "f" { action = "delete" }`, Setup: "echo x > f; echo kept > g",
			Check: "test ! -e f; test ! -L f; " + holds("g", "kept"), Drifts: []string{"ln -s g f", "ln -s nowhere f"},
		},
		"file touch": {
			Site: `file "f" { action = "touch" }`, Setup: "touch -t 200001010000 f; touch -t 200101010000 mark",
			Check: "find f -newer mark | grep -q .", Drifts: []string{"rm f"}, AlwaysChanges: true,
		},
		"file verified": {
			Site:  "file \"a b.json\" {\ncontent = \"{}\"\nverify = [\"json\", \"yaml\", \"grep -q { %%{path}\", \"case '%%{path}' in *.json) ;; *) false; esac\"]\n}",
			Check: holds("'a b.json'", "{}"),
		},
		"template": {
			Site:  `template "f" { variables = { who = "you" } }`,
			Files: resourcetest.Files{"templates/f.tpl": "${who}@${node.name}"}, Check: holds("f", "you@test"), Drifts: []string{"echo x > f"},
		},
		"template from the machine": {
			Site:  "file \"t\" { content = \"$${node.name}\" }\ntemplate \"f\" {\nsource = \"t\"\nlocal = true\n}",
			Check: holds("f", "test"),
		},
		"template delete needs no source": {Site: `template "f" { action = "delete" }`, Setup: "touch f", Check: "test ! -e f"},
		"cookbook_file": {
			Site:  `cookbook_file "f" { source = ["missing", "raw"] }`,
			Files: resourcetest.Files{"files/raw": "${not} a \xff template\r\n"}, Check: "cmp f files/raw", Drifts: []string{"echo >> files/raw"},
		},
		"directory": {
			Site:  "directory \"a/b/c\" {\nrecursive = true\nmode = \"1770\"\n}",
			Check: hasMode("a/b/c", "1770") + "; if " + hasMode("a/b", "1770") + "; then false; fi", Drifts: []string{"chmod 755 a/b/c", "rm -r a"},
		},
		"directory delete": {
			Site:  "directory \"d\" {\naction = \"delete\"\nrecursive = true\n}",
			Setup: "mkdir -p d/e kept; touch kept/f; ln -s ../kept d/l", Check: "test ! -e d; test -e kept/f", Drifts: []string{"ln -s kept d"},
		},
		"directory emptied and deleted": {
			Site: "file \"d/f\" { action = \"delete\" }\ndirectory \"d\" { action = \"delete\" }", Setup: "mkdir d; touch d/f", Check: "test ! -e d",
		},
		"link": {
			Site: `link "l" { to = "../as/./written" }`, Check: `test "$(readlink l)" = ../as/./written`, Drifts: []string{"rm l", "rm l; ln -s . l"},
		},
		"link by force": {
			Site: "link \"l\" {\nto = \"x\"\nforce_unlink = true\n}", Setup: "echo old > l",
			Check: "test -L l; grep -rq old ../state/backup", Drifts: []string{"rm l; mkdir -p l/d"},
		},
		"hard link": {
			Site: "file \"f\" {}\nlink \"l\" {\nto = \"f\"\nlink_type = \"hard\"\n}", Check: "test l -ef f", Drifts: []string{"rm l"},
		},
		"link delete": {Site: `link "l" { action = "delete" }`, Setup: "ln -s site.hcl l", Check: "test ! -L l; test -e site.hcl"},
		"execute": {
			Site:  "execute \"x\" {\ncommand = \"cat > f; echo $X >> f; exit 3\"\ncwd = \"d\"\ncreates = \"f\"\ninput = \"in\"\nenvironment = { X = 1 }\numask = \"077\"\nreturns = [3]\n}",
			Setup: "mkdir d", Check: holds("d/f", "in1") + "; " + hasMode("d/f", "600"), Drifts: []string{"rm d/f"},
		},
		"execute a list": {Site: `execute "x" { command = ["touch", "$x; y"] }`, Check: `test -e '$x; y'`, AlwaysChanges: true},
		"bash": {
			Site:  "bash \"x\" {\ncode = \"cat\\n[[ -n $BASH ]]\\ntouch f\"\ncwd = \"d\"\nguard_interpreter = \"bash\"\nnot_if = \"[[ -e f ]]\"\n}",
			Setup: "mkdir d", Check: "test -e d/f", Drifts: []string{"rm d/f"},
		},
		"script":          {Site: "script \"x\" {\ninterpreter = \"sh\"\ncode = \"echo $A > f\"\nenv = { A = 1 }\ncreates = \"f\"\n}", Check: holds("f", "1")},
		"bash with flags": {Site: "bash \"x\" {\ncode = \"false\\ntouch f\"\nflags = \"\"\ncreates = \"f\"\n}", Check: "test -e f"},
		"notify_group and log": {
			Site: `log "hello" {
  notifies "create" { resource = "file[never]" }
}
notify_group "g" {
  action = "run"
  notifies "create" { resource = "file[f]" }
}
file "f" { action = "nothing" }
file "never" { action = "nothing" }`,
			Check: "test -e f; test ! -e never", AlwaysChanges: true,
		},
	} {
		t.Run(name, func(t *testing.T) { resourcetest.Run(t, resources.Builtin(), c) })
	}
}

func TestCoreTypesRefuse(t *testing.T) {
	for name, c := range map[string]struct{ setup, site, want string }{
		"a missing directory":      {"", `file "d/f" {}`, "does not exist"},
		"an unknown owner":         {"", `file "f" { owner = "no-such-user" }`, `user "no-such-user" does not exist`},
		"a directory for a file":   {"mkdir f", `file "f" {}`, "is a directory, not a regular file"},
		"a pipe for a file":        {"mkfifo f", `file "f" { content = "x" }`, "is a named pipe"},
		"a dangling link":          {"ln -s nowhere f", `file "f" {}`, "which does not exist"},
		"a loop of links":          {"ln -s f f", `file "f" {}`, "too many levels"},
		"a wrong checksum":         {"echo old > f", "file \"f\" {\ncontent = \"new\"\nchecksum = sha256(\"other\")\n}", "not the declared"},
		"a failed verify":          {"echo old > f", "file \"f\" {\ncontent = \"new\"\nverify = \"echo because; false\"\n}", "because"},
		"invalid JSON":             {"", "file \"f\" {\ncontent = \"{\"\nverify = \"json\"\n}", "not valid json"},
		"deleting a directory":     {"mkdir f", `file "f" { action = "delete" }`, "is a directory"},
		"a file for a directory":   {"touch d", `directory "d" {}`, "not a directory"},
		"a directory with files":   {"mkdir d; touch d/f", `directory "d" { action = "delete" }`, "is not empty"},
		"a file for a link":        {"touch l", `link "l" { to = "x" }`, "force_unlink"},
		"deleting what is no link": {"touch l", `link "l" { action = "delete" }`, "so it is not deleted"},
		"a failing pipeline":       {"", `bash "x" { code = "echo said >&2; false | true\ntouch f" }`, "said"},
		"a missing program":        {"", `execute "x" { command = ["no-such-program"] }`, "not found"},
		"a missing cwd":            {"", `execute "true" { cwd = "nowhere" }`, "change to the directory"},
		"an unlisted status":       {"", `execute "true" { returns = [1] }`, "not among [1]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := resourcetest.NewSite(t, resources.Builtin(), resourcetest.Files{"site.hcl": c.site})
			s.Sh(c.setup)
			const listing = "find . ! -type d -exec ls -li {} +"
			before := s.Sh(listing)
			s.Apply().Fails(c.want)
			if after := s.Sh(listing); after != before {
				t.Errorf("the failed run changed files:\n%s\n%s", before, after)
			}
		})
	}
}

func TestBackupsKeepTheNewest(t *testing.T) {
	s := resourcetest.NewSite(t, resources.Builtin(), nil)
	for _, content := range []string{"1", "2", "3", "4"} {
		s.Write("site.hcl", "file \"f\" {\nbackup = 2\ncontent = \""+content+"\"\n}")
		s.Apply().OK()
	}
	if got := s.Sh(`cat $(find "../state/backup$DIR/f" -type f -perm 600 | sort)`); got != "23" {
		t.Errorf("the backups hold %q, want 23", got)
	}
}
