package resources

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzEdits checks that reading loses no byte, that every edit settles at once,
// and that deleting undoes inserting.
func FuzzEdits(f *testing.F) {
	for _, content := range []string{"", "k=1\r\nb", "\ufeffa\r", "\xe9\n\n", "# BEGIN converge: m\nk=\n# END converge: m", "BEGIN converge: o\nEND converge: o\n", "k=\n\ufeffk="} {
		f.Add(content, "k=2", "m")
	}
	f.Fuzz(func(t *testing.T, content, value, marker string) {
		lines, err := splitEdited(content)
		if err != nil {
			return
		} else if lines.String() != content {
			t.Fatalf("%q is read as %q", content, lines)
		}
		pattern := &linePattern{regexp.MustCompile("^k=")}
		line := &managedLine{Line: &value, Pattern: pattern}
		block := &managedBlock{Marker: marker, Content: value, Comment: "#", editedFile: editedFile{InsertAfter: pattern}}
		if line.Validate() == nil {
			wantSettled(t, line.edit, content, true)
			wantSettled(t, line.edit, content, false)
		}
		if block.Validate() == nil {
			with := wantSettled(t, block.edit, content, true)
			if without := wantSettled(t, block.edit, with, false); without != content && strings.HasSuffix(content, "\n") && !isBlockMarker(content) {
				t.Errorf("%q became %q", content, without)
			}
		}
	})
}

func wantSettled(t *testing.T, edit lineEdit, content string, present bool) string {
	t.Helper()
	once, err := edit.on(content, present)
	if err != nil {
		return content
	}
	if twice, err := edit.on(once, present); err != nil || twice != once {
		t.Errorf("%q became %q, and then %q, %v", content, once, twice, err)
	}
	return once
}
