package resources

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

// editText plans f with what edit makes of its content. A file that is not
// there reads as empty, and is made only if edit gives it content.
func editText(ctx context.Context, p *resource.Plan, f resource.File, edit func(string) string) error {
	old, err := p.Host().ReadFile(f.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := edit(string(old))
	if err != nil && text == "" {
		return nil
	}
	f.Content, f.Edited, f.Backups = host.Bytes([]byte(text)), true, systemBackups
	return p.File(ctx, f)
}

// entryMatcher reports whether a line, without its ending, is the entry that a
// resource manages, and returns the line that belongs in its place.
type entryMatcher func(line string) (string, bool)

// rewriteLines replaces each line of text, and drops it unless keep is set. Line
// endings stay as they are.
func rewriteLines(text string, rewrite func(line string) (replacement string, keep bool)) string {
	var result strings.Builder
	for line := range strings.Lines(text) {
		bare := strings.TrimRight(line, "\r\n")
		if replacement, keep := rewrite(bare); keep {
			result.WriteString(replacement + line[len(bare):])
		}
	}
	return result.String()
}

// withEntry returns text with exactly one matching line: the first, or else
// fresh at the end.
func withEntry(text, fresh string, match entryMatcher) string {
	found := false
	text = rewriteLines(text, func(line string) (string, bool) {
		wanted, matches := match(line)
		if !matches {
			return line, true
		}
		first := !found
		found = true
		return wanted, first
	})
	if found {
		return text
	}
	return withLastLine(text, fresh)
}

func withLastLine(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}

func withoutEntry(text string, match entryMatcher) string {
	return rewriteLines(text, func(line string) (string, bool) {
		_, matches := match(line)
		return line, !matches
	})
}
