package resources

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func managedBlockType() *resource.Type {
	return resource.Define[managedBlock]("managed_block",
		`Manages the lines of a file between "# BEGIN converge: MARKER" and "# END converge: MARKER", and leaves every other byte alone.`,
		"create: Inserts the block, or updates it where it is.",
		"delete: Deletes the block and its markers.",
	).WithExample(`
managed_block "databases" {
  path    = "/etc/hosts"
  content = <<-EOT
    10.0.0.11 db1
    10.0.0.12 db2
  EOT
}`)
}

type managedBlock struct {
	Marker     string `attr:"marker,name" doc:"Name that tells the block from the others in the file."`
	Content    string `attr:"content,required=create" doc:"Lines between the markers. They get the line endings of the file."`
	Comment    string `attr:"comment" default:"#" doc:"What starts a comment in the file."`
	CommentEnd string `attr:"comment_end" doc:"What ends a comment, such as \"-->\"."`
	editedFile
}

func (b *managedBlock) Validate() error {
	errs := []error{
		oneLine("marker", b.Marker), oneLine("comment", b.Comment), oneLine("comment_end", b.CommentEnd),
		noMarker("marker", b.Marker+" "+b.CommentEnd), noMarker("comment", b.Comment+" "), noMarker("content", b.Content), b.checkPosition(),
	}
	if strings.TrimSpace(b.Marker) == "" {
		errs = append(errs, resource.Invalid("marker", "it cannot be empty"))
	} else if end := strings.TrimSpace(b.CommentEnd); end != "" && strings.Contains(b.Marker, end) {
		errs = append(errs, resource.Invalid("marker", "it cannot hold comment_end"))
	}
	return errors.Join(errs...)
}

func (b *managedBlock) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	return b.planEdit(ctx, p, b.edit)
}

// marker returns the line that starts or ends the block, without its comment.
func (b *managedBlock) marker(words string) string {
	return strings.TrimSpace(words + strings.TrimSpace(b.Marker) + " " + b.CommentEnd)
}

func (b *managedBlock) edit(e *editedLines, present bool) error {
	begin, end, err := b.locate(e)
	var texts []string
	for line := range strings.Lines(b.Content) {
		texts = append(texts, strings.TrimLeft(strings.TrimRight(line, "\r\n"), utf8BOM))
	}
	switch {
	case err != nil:
		return err
	case begin < 0 && present:
		comment := func(words string) []string { return []string{strings.TrimSpace(b.Comment + " " + b.marker(words))} }
		b.insert(e, slices.Concat(comment(blockBegin), texts, comment(blockEnd))...)
	case begin < 0:
	case !present:
		e.replace(begin, end+1)
	case !slices.EqualFunc(e.lines[begin+1:end], texts, func(line editedLine, text string) bool { return line.text == text }):
		e.replace(begin+1, end, texts...)
	}
	return nil
}

// locate returns the lines of the two markers, or -1 if there is neither. A
// marker may have been indented, or given another comment.
func (b *managedBlock) locate(e *editedLines) (begin, end int, err error) {
	damage := func(line int, what string) (int, int, error) {
		return 0, 0, fmt.Errorf("the markers of the block %q are damaged: line %d %s; mend them by hand, or delete the block", b.Marker, line+1, what)
	}
	begin, end = -1, -1
	opening, closing := b.marker(blockBegin), b.marker(blockEnd)
	for i, line := range e.lines {
		switch text, open := strings.TrimSpace(line.text), begin >= 0 && end < 0; {
		case strings.HasSuffix(text, opening):
			if begin >= 0 {
				return damage(i, "begins it a second time")
			}
			begin = i
		case strings.HasSuffix(text, closing):
			if !open {
				return damage(i, "ends it, and it has not begun")
			}
			end = i
		case open && isBlockMarker(line.text):
			return damage(i, "is another marker, before its end")
		}
	}
	if begin >= 0 && end < 0 {
		return damage(begin, "begins it, and nothing ends it")
	}
	return begin, end, nil
}
