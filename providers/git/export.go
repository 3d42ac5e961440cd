package git

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/converge/converge/engine/host"
)

// CheckUpdatable fails for an export with submodules, whose directories git
// cannot take over again.
func (c Checkout) CheckUpdatable(have State) error {
	if have.record.Submodules && !have.hasGitDir && !have.Interrupted() {
		return fmt.Errorf("%s is an export with submodules, which cannot be updated; delete it, or export each revision to a directory of its own", c.Dir)
	}
	return nil
}

// adoptExport makes HEAD the commit that was exported, without touching a file.
// git can then tell local edits from the files that the new revision drops.
func (s *syncer) adoptExport(ctx context.Context) error {
	if err := s.fetch(ctx, s.w, Target{Commit: s.have.Commit}); err != nil && s.force {
		return nil
	} else if err != nil {
		return fmt.Errorf("finding local edits needs the exported commit; discard_local_changes = true would do without it: %w", err)
	}
	if err := s.prepare(ctx, s.w, "reset", "--quiet", s.have.Commit, "--"); err != nil {
		return err
	}
	s.have.head = s.have.Commit
	return nil
}

// finishExport removes the .git of the directory and of its submodules.
func (s *syncer) finishExport() error {
	s.record.Export = true
	if err := s.enter(stripping); err != nil {
		return err
	}
	err := walk(s.w.Reader(), s.Dir, func(found host.Info) (bool, error) {
		if found.Path == s.gitDir() || filepath.Base(found.Path) == ".git" && found.Kind == host.Regular {
			return false, s.w.RemoveAll(found.Path)
		}
		return found.Path == s.Dir || s.record.Submodules, nil
	})
	if err != nil {
		return err
	}
	return s.enter(idle)
}
