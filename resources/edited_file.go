package resources

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

// editedFile is the properties of every type that owns a part of a file.
type editedFile struct {
	Path         resource.Path `attr:"path,required" doc:"File to edit. If it is a symbolic link, the file that it points to is edited."`
	InsertAfter  *linePattern  `attr:"insert_after" doc:"Insert after the last line that matches. The default, also if none matches, is the end of the file."`
	InsertBefore *linePattern  `attr:"insert_before" doc:"Insert before the first line that matches; \"^\" means the start of the file."`
	CreateFile   bool          `attr:"create_file" doc:"Make the file if it does not exist. Otherwise that is an error for create."`
	careful
}

// linePattern is a regular expression for one line, without its ending.
type linePattern struct{ *regexp.Regexp }

func (*linePattern) TypeName() string { return "regular expression" }

func (l *linePattern) Decode(value any) error {
	return decodeText(value, &l.Regexp, func(text string) (*regexp.Regexp, error) {
		if text == "" || strings.Contains(text, "\n") {
			return nil, errors.New("a pattern is matched against one line at a time, and cannot be empty or hold a line break")
		}
		return regexp.Compile(text)
	})
}

func (l *linePattern) matches(line editedLine) bool { return l != nil && l.MatchString(line.text) }

func (f *editedFile) checkPosition() error {
	if f.InsertAfter != nil && f.InsertBefore != nil {
		return resource.Invalid("insert_before", "it cannot be set together with insert_after")
	}
	return nil
}

// noMarker fails if a property could pass for the marker of a managed block.
func noMarker(property, value string) error {
	if isBlockMarker(value) {
		return resource.Invalid(property, "%s cannot hold %q or %q, which mark a managed block", property, blockBegin, blockEnd)
	}
	return nil
}

// insert adds texts at the declared position, but never inside a managed block.
func (f *editedFile) insert(e *editedLines, texts ...string) {
	at := len(e.lines)
	if i := slices.IndexFunc(e.lines, f.InsertBefore.matches); i >= 0 {
		at = e.outsideBlock(i, -1)
	}
	for i, line := range slices.Backward(e.lines) {
		if f.InsertAfter.matches(line) {
			at = e.outsideBlock(i+1, 1)
			break
		}
	}
	e.replace(at, at, texts...)
}

// lineEdit changes lines for the action create, if present is set, or delete.
type lineEdit func(e *editedLines, present bool) error

func (edit lineEdit) on(content string, present bool) (string, error) {
	lines, err := splitEdited(content)
	if err != nil {
		return "", err
	}
	err = edit(lines, present)
	return lines.String(), err
}

func (f *editedFile) planEdit(ctx context.Context, p *resource.Plan, edit lineEdit) error {
	path, present := string(f.Path), p.Action() == "create"
	old, err := p.Host().ReadFile(path)
	exists := err == nil
	if !exists {
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if present && !f.CreateFile {
			p.Missing(fmt.Errorf("%s does not exist; create_file = true would make it", path))
		}
		if !f.CreateFile {
			p.Doubt(path + " is not there now, but an earlier change may make it")
		}
		if !present {
			return nil
		}
	}
	content, err := edit.on(string(old), present)
	if err != nil {
		return fmt.Errorf("cannot edit %s: %w", path, err)
	}
	verify := f.verifiers(p)
	if exists {
		verify = append(verify, stillHolds(path, old))
	}
	return p.File(ctx, resource.File{Path: path, Content: host.Bytes([]byte(content)), Edited: true, Backups: f.Backup, Verify: verify})
}

// stillHolds refuses an edit that would undo what the file's owner wrote meanwhile.
func stillHolds(path string, old []byte) resource.Verifier {
	return func(_ context.Context, h *host.Reader, _ string) error {
		now, err := h.ReadFile(path)
		if err == nil && !slices.Equal(now, old) {
			err = errors.New("another program changed the file during the edit")
		}
		return err
	}
}
