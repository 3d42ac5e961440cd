package resources_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

// editOf declares an edit of the file f; semicolons part its properties.
func editOf(kind, properties string) string {
	return kind + " \"b\" {\npath = \"f\"\n" + strings.ReplaceAll(properties, ";", "\n") + "\n}\n"
}

const (
	beginB = "# BEGIN converge: b"
	endB   = "# END converge: b"
	blockB = beginB + "\nx\n" + endB + "\n"
)

func TestEditsLeaveOtherBytesAlone(t *testing.T) {
	tests := []struct{ kind, properties, before, after string }{
		{"line", `line = "x"`, "", "x\n"},
		{"line", `line = "x"`, "a\r\nb", "a\r\nb\r\nx\r\n"},
		{"line", `line = "x"`, "\ufeffx\r\n", "\ufeffx\r\n"},
		{"line", `line = "x"`, "a\nx", "a\nx"},
		{"line", `line = "k=1"; pattern = "^k=.$"`, "k=2\r\n\xe9\xff\nk=3", "k=1\r\n\xe9\xff\nk=1"},
		{"line", `line = "new"; pattern = "old"`, "old\n", "new\n"},
		{"line", `line = "x"; insert_before = "^"`, "\ufeffa\r\n", "\ufeffx\r\na\r\n"},
		{"line", `line = "x"; insert_after = "a"`, "a\na\nb", "a\na\nx\nb"},
		{"line", `line = "x"; insert_after = "z"`, "a\n", "a\nx\n"},
		{"line", `line = "y"; insert_before = "^x"`, blockB, "y\n" + blockB},
		{"line", `line = "y"; insert_after = "^x"`, blockB + "z\n", blockB + "y\nz\n"},
		{"line", `action = "delete"; line = "x"`, "x\n\nxx\r\nx", "\nxx\r\n"},
		{"line", `action = "delete"; pattern = "^[#x]"`, "# c\n" + blockB, blockB},
		{"managed_block", `content = "x"`, "a", "a\n" + blockB},
		{"managed_block", `content = "x\n"`, "\ufeff\xe9\r\n", "\ufeff\xe9\r\n" + strings.ReplaceAll(blockB, "\n", "\r\n")},
		{"managed_block", `content = "x"; insert_before = "^"`, "\ufeffa", "\ufeff" + blockB + "a"},
		{"managed_block", `content = "y\r\n\nz"`, "  " + beginB + "\r\nx\n" + endB, "  " + beginB + "\r\ny\r\n\r\nz\r\n" + endB},
		{"managed_block", `content = ""`, blockB, beginB + "\n" + endB + "\n"},
		{"managed_block", `content = "x"; comment = "<!--"; comment_end = "-->"`, "", "<!-- BEGIN converge: b -->\nx\n<!-- END converge: b -->\n"},
		{"managed_block", `action = "delete"`, "a\r\n" + blockB + "z", "a\r\nz"},
		{"managed_block", `action = "delete"; marker = "bb"`, blockB, blockB},
	}
	for _, test := range tests {
		s := siteOf(t, "%s", editOf(test.kind, test.properties))
		s.Write("f", test.before)
		if changed := s.Apply().OK().Changed(); changed != (test.before != test.after) {
			t.Errorf("%s on %q: changed is %v", test.properties, test.before, changed)
		}
		if diff := cmp.Diff(test.after, s.Read("f")); diff != "" {
			t.Errorf("%s on %q: %s", test.properties, test.before, diff)
		}
		s.Apply().Unchanged()
	}
}

func TestEditingSuite(t *testing.T) {
	for name, c := range map[string]resourcetest.Case{
		"several edits of a new file": {
			Site: editOf("line", `line = "a"; create_file = true`) + editOf("managed_block", `content = "x"`) +
				editOf("line", `line = "k=1"; pattern = "^k="; insert_after = "^a"`) + editOf("line", `action = "delete"; line = "junk"`),
			Files:  resourcetest.Files{"want": "a\nk=1\n" + blockB},
			Check:  "cmp f want",
			Drifts: []string{"sed s/k=1/k=2/ want >f", "sed s/^x/y/ want >f", "echo junk >>f", "rm f"},
		},
		"a symbolic link stays as it is written": {
			Site:  editOf("line", `line = "x"`) + editOf("line", `action = "delete"; line = "absent"`) + editOf("managed_block", `content = "y"`),
			Setup: "mkdir d; echo a >d/real; chmod 640 d/real; ln -s ./d/real f",
			Check: `test "$(readlink f)" = ./d/real; grep -x x d/real; test "$(find d/real -perm 640)"; grep -rx a ../state/backup`,
		},
	} {
		t.Run(name, func(t *testing.T) { resourcetest.Run(t, resources.Builtin(), c) })
	}
}

func TestEditsThatAreRefused(t *testing.T) {
	tests := []struct{ kind, properties, before, want string }{
		{"line", `line = "a\nb"`, "", "line break"},
		{"line", `line = "a\r"`, "", "line break"},
		{"line", `line = ""`, "", "cannot be empty"},
		{"line", `line = "` + endB + `"`, "", "mark a managed block"},
		{"line", `action = "delete"`, "", "needs line or pattern"},
		{"line", `line = "a"; pattern = "("`, "", "missing closing"},
		{"line", `line = "a"; pattern = ""`, "", "cannot be empty"},
		{"line", `line = "a"; insert_after = "a"; insert_before = "b"`, "", "together"},
		{"line", `line = "a"`, "\xff\xfea\x00", "UTF-16"},
		{"line", `line = "a"; verify = "json"`, "1\n", "not valid json"},
		{"managed_block", `content = "a\n` + endB + `\nb"`, "", "mark a managed block"},
		{"managed_block", `content = "a"; marker = "b\nc"`, "", "line break"},
		{"managed_block", `content = "a"`, "a\n" + beginB + "\nb\n", "line 2 begins it, and nothing ends it"},
		{"managed_block", `content = "a"`, endB + "\n" + beginB, "line 1 ends it"},
		{"managed_block", `action = "delete"`, blockB + blockB, "line 4 begins it a second time"},
		{"managed_block", `content = "a"`, beginB + "\n" + beginB + "2\n" + endB, "line 2 is another marker"},
	}
	for _, test := range tests {
		s := siteOf(t, "%s", editOf(test.kind, test.properties))
		s.Write("f", test.before)
		s.Apply().Fails(test.want)
		if diff := cmp.Diff(test.before, s.Read("f")); diff != "" {
			t.Errorf("%s: %s", test.properties, diff)
		}
	}
}

func TestEditOfAMissingOrChangingFile(t *testing.T) {
	siteOf(t, "%s", editOf("line", `action = "delete"; line = "x"`)).Apply().Unchanged()
	s := siteOf(t, "%s", editOf("line", `line = "x"; verify = "echo theirs >>f"`))
	s.Apply().Fails("create_file = true")
	s.Write("f", "")
	s.Apply().Fails("another program changed the file")
	if diff := cmp.Diff("theirs\n", s.Read("f")); diff != "" {
		t.Error(diff)
	}
}
