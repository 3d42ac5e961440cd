package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/converge/converge/engine/host"
)

const recordKind = "git"

// stage is how far a sync has come, and so what one that was killed leaves.
type stage string

const (
	idle stage = ""
	// fetching may leave lock files.
	fetching stage = "fetching"
	// checkingOut may also leave a mixture of two revisions.
	checkingOut stage = "checking out"
	// stripping may leave a part of the .git of an export.
	stripping stage = "stripping"
)

// record is what is remembered of a directory.
type record struct {
	Stage stage `json:"stage,omitempty"`
	// Commit is that of the last sync that was completed.
	Commit string `json:"commit,omitempty"`
	// Submodules says that it had submodules, which were checked out.
	Submodules bool `json:"submodules,omitempty"`
	// Export says that the files came from Commit without a .git, and Borrowed
	// that the .git which is there now was made to export them.
	Export   bool `json:"export,omitempty"`
	Borrowed bool `json:"borrowed,omitempty"`
}

// State is what a directory holds.
type State struct {
	// Commit is what is checked out or exported, if anything.
	Commit string
	// Empty is set if the directory is missing too.
	Empty bool

	hasGitDir bool
	// head is the commit of HEAD, and branch its branch unless it is detached.
	head, branch string
	record       record
}

// Interrupted reports whether an earlier sync was left half done.
func (s State) Interrupted() bool { return s.record.Stage != idle }

// Inspect looks at the directory. It starts no process for an ordinary clone.
func (c Checkout) Inspect(ctx context.Context, h *host.Reader) (s State, err error) {
	dir, err := h.FindTarget(c.Dir)
	var names []string
	if dir.Exists() {
		names, err = h.ReadDir(c.Dir)
	}
	if err != nil || len(names) == 0 {
		return State{Empty: true}, err
	}
	if s.record, _, err = host.LoadRecord[record](h, recordKind, c.Dir); err != nil {
		return s, err
	}
	if s.hasGitDir, err = h.Exists(c.gitDir()); err != nil {
		return s, err
	}
	switch {
	case s.record.Stage == stripping, !s.hasGitDir && s.record.Export:
		return State{Commit: s.record.Commit, record: s.record}, nil
	case !s.hasGitDir:
		return s, fmt.Errorf("%s is not empty, and is not a git clone or an export that converge made", c.Dir)
	case c.Export && !s.record.Borrowed:
		return s, fmt.Errorf("%s is a clone, and an export would delete its history; delete it first", c.Dir)
	}
	if !c.lacks(h, "HEAD") && !c.lacks(h, "objects") { // Or else git init was killed.
		if err := c.readHead(ctx, h, &s); err != nil {
			return s, err
		}
	}
	if s.head != "" && c.lacks(h, "index") { // A git clone was killed in its checkout.
		s.record.Stage = checkingOut
	}
	if s.Commit = s.head; s.head == "" && s.record.Export {
		s.Commit = s.record.Commit
	}
	return s, nil
}

// lacks reports whether .git is a directory without name in it.
func (c Checkout) lacks(h *host.Reader, name string) bool {
	_, err := h.Lstat(c.gitDir() + "/" + name)
	return errors.Is(err, fs.ErrNotExist)
}

func (c Checkout) readHead(ctx context.Context, h *host.Reader, s *State) (err error) {
	s.head = c.firstLine(h, "HEAD")
	if branch, ok := strings.CutPrefix(s.head, "ref: "+branchPrefix); ok && CheckName(branch) == nil {
		s.branch, s.head = branch, c.firstLine(h, branchPrefix+branch)
	}
	if isCommit(s.head) {
		return nil
	}
	// The refs are packed or in a reftable, or this is a linked working tree.
	if s.head, err = c.lookUp(ctx, h, "rev-parse", "--quiet", "--verify", "HEAD"); err != nil {
		return err
	}
	ref, err := c.lookUp(ctx, h, "symbolic-ref", "--quiet", "HEAD")
	s.branch = strings.TrimPrefix(ref, branchPrefix)
	return err
}

// firstLine is a short cut, so a file that cannot be read is left to git.
func (c Checkout) firstLine(h *host.Reader, name string) string {
	data, _ := h.ReadFile(c.gitDir() + "/" + name)
	line, _, _ := strings.Cut(string(data), "\n")
	return line
}

// Holds reports whether the files are those of target, local edits aside.
func (c Checkout) Holds(ctx context.Context, h *host.Reader, s State, target Target) (bool, error) {
	switch {
	case s.Commit != target.Commit || s.Interrupted() || s.hasGitDir == c.Export:
		return false, nil
	case c.Export:
		listed, err := c.hasSubmodules(h)
		return s.record.Submodules || !listed, err
	case s.head == "" || c.Branch != "" && c.Branch != s.branch:
		return false, nil
	}
	if listed, err := c.hasSubmodules(h); err != nil || !listed {
		return true, err
	}
	status, err := c.query(ctx, h, "submodule", "status", "--recursive")
	for line := range strings.Lines(status) {
		if line[0] != ' ' {
			return false, err
		}
	}
	return true, err
}

func (c Checkout) hasSubmodules(h *host.Reader) (bool, error) {
	if !c.Submodules {
		return false, nil
	}
	return h.Exists(c.Dir + "/.gitmodules")
}

// HasRemote reports whether the clone fetches the remote from the repository.
func (c Checkout) HasRemote(ctx context.Context, h *host.Reader) (bool, error) {
	config, _ := h.ReadFile(c.gitDir() + "/config")
	if strings.Contains(string(config), "\n[remote \""+c.Remote+"\"]\n\turl = "+c.Repository.address+"\n") {
		return true, nil
	}
	urls, err := c.lookUp(ctx, h, "config", "--local", "--get-all", c.remoteKey("url"))
	first, _, _ := strings.Cut(urls, "\n")
	return first == c.Repository.address, err
}

func (c Checkout) remoteKey(name string) string { return "remote." + c.Remote + "." + name }
