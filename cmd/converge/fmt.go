package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/aymanbagabas/go-udiff"
	"github.com/google/renameio/v2"
	"github.com/spf13/afero"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/events/format"
)

type fmtCommand struct {
	Paths []string `arg:"" optional:"" name:"path" default:"." help:"Files, or folders to search for .hcl files. The default is the current folder."`
	Check bool     `help:"Change nothing: print a diff, and exit with 1 if there is one."`
}

// Run goes on after a file that it cannot format.
func (c *fmtCommand) Run(ctx context.Context) (status error) {
	for _, root := range c.Paths {
		names, err := sourcesIn(root)
		if err != nil {
			complain(err)
			status = exitFailed
		}
		for _, name := range names {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if err := c.format(name); err != nil {
				status = exitFailed
				if mistakes := engine.Diagnostics(err); mistakes != nil {
					err = format.WriteDiagnostics(os.Stderr, mistakes, styleFor(os.Stderr))
				}
				if err != nil && !errors.Is(err, exitFailed) {
					complain(err)
				}
			}
		}
	}
	return status
}

func (c *fmtCommand) format(name string) error {
	file, err := engine.Format(afero.NewOsFs(), name)
	if err != nil || file.Before == file.After {
		return err
	}
	if c.Check {
		if err := say("%s", strings.TrimSuffix(udiff.Unified(name, name, file.Before, file.After), "\n")); err != nil {
			return err
		}
		return exitFailed
	}
	if err := rewrite(name, file.Content); err != nil {
		return fmt.Errorf("rewrite %s: %w", name, err)
	}
	return say("%s", oneLine(name))
}

// rewrite replaces a file atomically, and keeps its mode, its owner and the
// symbolic links to it.
func rewrite(name string, content []byte) error {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	staged, err := renameio.NewPendingFile(name, renameio.WithExistingPermissions(), renameio.WithTempDir(filepath.Dir(name)))
	if err != nil {
		return err
	}
	defer func() { _ = staged.Cleanup() }()
	// Only root can give a file away. Others still keep a group that they share.
	owner := info.Sys().(*syscall.Stat_t)
	_, _ = staged.Chown(-1, int(owner.Gid)), staged.Chown(int(owner.Uid), -1)
	if _, err := staged.Write(content); err != nil {
		return err
	}
	return staged.CloseAtomicallyReplace()
}

// sourcesIn returns root if it is a file, or else the .hcl files below it. It
// returns what it found even with an error.
func sourcesIn(root string) (names []string, err error) {
	if info, err := os.Stat(root); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return []string{root}, nil
	}
	// The separator makes the walk enter a root that is a symbolic link.
	root += string(filepath.Separator)
	var unread []error
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			unread = append(unread, err)
		case name == root:
		case entry.IsDir() && (isHidden(name) || holdsContent(name)):
			return filepath.SkipDir
		case entry.Type().IsRegular() && !isHidden(name) && strings.EqualFold(filepath.Ext(name), ".hcl"):
			names = append(names, name)
		}
		return nil
	})
	return names, errors.Join(append(unread, err)...)
}

func isHidden(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") }

// holdsContent reports whether a folder's files are for the machine, where they
// must arrive as they are. A cookbook may have the name of such a folder.
func holdsContent(dir string) bool {
	name := filepath.Base(dir)
	return (name == "files" || name == "templates") && filepath.Base(filepath.Dir(dir)) != "cookbooks"
}
