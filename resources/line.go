package resources

import (
	"context"
	"errors"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func lineType() *resource.Type {
	return resource.Define[managedLine]("line", "Manages one line of a file, and leaves every other byte alone. It does not see the lines of a managed_block.",
		"create: Replaces each line that matches pattern. If none does, and the line is not there, inserts it.",
		"delete: Deletes each line that equals line or matches pattern.",
	).WithExample(`
line "no root login" {
  path          = "/etc/ssh/sshd_config"
  line          = "PermitRootLogin no"
  pattern       = "^PermitRootLogin\\s"
  insert_before = "^Match\\s"
  verify        = "sshd -t -f %%{path}"
}`)
}

type managedLine struct {
	Line    *string      `attr:"line,required=create" doc:"The whole line, without its ending."`
	Pattern *linePattern `attr:"pattern" doc:"Lines to replace or delete, in RE2 syntax. It may match any part of a line."`
	editedFile
}

func (l *managedLine) Validate() error {
	switch {
	case l.Line == nil && l.Pattern == nil:
		return errors.New("it needs line or pattern")
	case l.Line == nil:
		return l.checkPosition()
	case *l.Line == "" || strings.HasPrefix(*l.Line, utf8BOM):
		return resource.Invalid("line", "it cannot be empty or start with a byte order mark")
	}
	return errors.Join(oneLine("line", *l.Line), noMarker("line", *l.Line), l.checkPosition())
}

func (l *managedLine) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	return l.planEdit(ctx, p, l.edit)
}

func (l *managedLine) edit(e *editedLines, present bool) error {
	inBlock, found := e.inBlocks(), false
	kept := e.lines[:0]
	for i, line := range e.lines {
		if !inBlock[i] && (l.Line != nil && line.text == *l.Line || l.Pattern.matches(line)) {
			if !present {
				continue
			}
			line.text, found = *l.Line, true
		}
		kept = append(kept, line)
	}
	if e.lines = kept; present && !found {
		l.insert(e, *l.Line)
	}
	return nil
}
