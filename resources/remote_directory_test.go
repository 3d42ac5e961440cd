package resources_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

func TestRemoteDirectorySuite(t *testing.T) {
	for name, c := range map[string]resourcetest.Case{
		"create": {
			Site:   "remote_directory \"a/tree\" {\nmode = \"0750\"\nfiles_mode = \"0600\"\n}",
			Setup:  "mkdir files/tree/empty; printf '\\377\\r\\n' >'files/tree/odd name'; ln -s top files/tree/linked",
			Check:  `diff -r -x empty files/tree a/tree; test ! -e a/tree/empty; test -z "$(find a/tree ! -perm 750 ! -perm 600)"`,
			Drifts: []string{"echo x >a/tree/sub/deep", "chmod 644 a/tree/top", "rm -r a/tree/sub"},
		},
		"purge": {
			Site:  `remote_directory "tree" { purge = true }`,
			Setup: "mkdir outside; touch outside/kept",
			Check: `diff -r files/tree tree; test -z "$(find tree -type l)"; test "$(ls outside)" = kept`,
			Drifts: []string{
				"touch tree/.stray", "mkdir -p tree/sub/a/b", "ln -s ../outside tree/link",
				"rm -r tree/sub; ln -s ../outside tree/sub", "rm -r tree/sub tree/top; touch tree/sub; mkdir tree/top",
			},
		},
		"no overwrite": {
			Site:  `remote_directory "tree" { overwrite = false }`,
			Setup: "mkdir tree; echo mine >tree/top; touch tree/stray",
			Check: "grep mine tree/top; grep 2 tree/sub/deep; test -e tree/stray",
		},
		"delete": {Site: `remote_directory "gone" { action = "delete" }`, Setup: "cp -r files/tree gone", Check: "test ! -e gone"},
	} {
		t.Run(name, func(t *testing.T) {
			c.Files = resourcetest.Files{"files/tree/top": "1", "files/tree/.hidden": "", "files/tree/sub/deep": "2"}
			resourcetest.Run(t, resources.Builtin(), c)
		})
	}
}

func TestRemoteDirectoryVerifiesAndBacksUp(t *testing.T) {
	s := siteOf(t, "remote_directory \"tree\" {\nverify = \"json\"\npurge = true\n}")
	s.Apply().Fails("tree")
	s.Sh("mkdir -p files/tree tree; echo 1 >tree/a; echo 2 >tree/stray; echo { >files/tree/a")
	s.Apply().Fails("not valid json")
	s.Write("files/tree/a", "3")
	s.Apply().OK()
	if diff := cmp.Diff("1\n2\n3", s.Sh("cat ../state/backup$DIR/tree/*/* tree/*")); diff != "" {
		t.Error(diff)
	}
}

func TestRemoteDirectoryBoundsItsOutput(t *testing.T) {
	s := siteOf(t, `remote_directory "tree" {}`)
	for i := range 300 {
		s.Write(fmt.Sprint("files/tree/", i), "text\n")
	}
	if diffs := strings.Count(s.WhyRun().OK().Text(), "+text"); diffs != 99 {
		t.Errorf("%d diffs are shown", diffs)
	}
	s.Write("site.hcl", `remote_directory "tree" { files_owner = "no-such-owner" }`)
	if lines := strings.Count(s.Apply().Fails().Text(), "does not exist"); lines > 2 {
		t.Errorf("the error is repeated %d times", lines)
	}
}
