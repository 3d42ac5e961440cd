package resources

import (
	"context"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

// systemBackups is how many old versions are kept of a file that a type writes
// for its own ends, such as a unit or /etc/fstab.
const systemBackups = 5

func ownedByRoot(mode resource.Mode) resource.Access {
	return resource.Access{Owner: "root", Group: "0", Mode: &mode}
}

// systemFile returns a file of root's. Only root can read it if it holds a secret.
func systemFile(p *resource.Plan, path, text string, mode resource.Mode) resource.File {
	if p.Sensitive() {
		mode &= 0o700
	}
	return resource.File{Path: path, Content: host.Bytes([]byte(text)), Access: ownedByRoot(mode), Backups: systemBackups}
}

// ensureDirectory makes a directory that is missing, and leaves one that is there alone.
func ensureDirectory(ctx context.Context, p *resource.Plan, d resource.Directory) error {
	if exists, err := p.Host().Exists(d.Path); err != nil || exists {
		return err
	}
	return p.Directory(ctx, d)
}

// oneLine fails if a property would not stay on its line of a file.
func oneLine(property string, values ...string) error {
	for _, value := range values {
		if strings.ContainsAny(value, "\n\r\x00") {
			return resource.Invalid(property, "%s cannot hold a line break", property)
		}
	}
	return nil
}

// commentLines returns text as comments, each line of it behind its own "# ".
func commentLines(text string) string {
	var comments strings.Builder
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' || c == 0 }) {
		comments.WriteString("# " + line + "\n")
	}
	return comments.String()
}

const managedHeader = "# Written by converge, which undoes changes made here.\n"

// planFileRemoval deletes f, for an action of any name. It leaves a directory.
func planFileRemoval(p *resource.Plan, f resource.File) error {
	have, err := p.Host().Find(f.Path)
	if err != nil || have.Kind == host.Directory {
		return err
	}
	return p.Delete(have, f.Backups)
}
