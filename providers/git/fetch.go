package git

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/converge/converge/engine/host"
)

// SetRemote points the remote at the repository.
func (c Checkout) SetRemote(ctx context.Context, w *host.Writer) error {
	if set, err := c.HasRemote(ctx, w.Reader()); err != nil || set {
		return err
	}
	if err := c.prepare(ctx, w, "config", "--replace-all", c.remoteKey("url"), c.Repository.address); err != nil {
		return err
	}
	return c.prepare(ctx, w, "config", "--replace-all", c.remoteKey("fetch"), c.refspec(branchPrefix+"*"), `^\+?refs/heads/`)
}

// refspec says where a ref of the repository is kept.
func (c Checkout) refspec(ref string) string {
	if branch, ok := strings.CutPrefix(ref, branchPrefix); ok {
		return "+" + ref + ":refs/remotes/" + c.Remote + "/" + branch
	} else if strings.HasPrefix(ref, tagPrefix) {
		return "+" + ref + ":" + ref
	}
	return ref
}

// fetch gets a commit by its ref or, if that has moved on, by its id. A commit
// that is given by its id and is already there needs no network.
func (c Checkout) fetch(ctx context.Context, w *host.Writer, target Target) error {
	if target.Ref == "" && c.hasWhole(ctx, w.Reader(), target.Commit) {
		return nil
	}
	command := []string{"fetch", "--quiet", "--prune", "--no-recurse-submodules"}
	var refspecs []string
	if c.Depth > 0 {
		command = append(command, "--depth="+strconv.Itoa(c.Depth), "--no-tags")
	} else {
		command, refspecs = append(command, "--tags", "--force"), []string{c.refspec(branchPrefix + "*")}
	}
	command = append(command, "--", c.Remote)
	if target.Ref != "" {
		refspecs = append(refspecs, c.refspec(target.Ref))
	}
	if refspecs != nil {
		if err := c.prepare(ctx, w, slices.Concat(command, refspecs)...); err != nil || c.hasWhole(ctx, w.Reader(), target.Commit) {
			return err
		}
	}
	if err := c.prepare(ctx, w, append(command, target.Commit)...); err != nil {
		return err
	}
	if !c.hasWhole(ctx, w.Reader(), target.Commit) {
		return fmt.Errorf("%s is not the id of a commit in %s", target.Commit, c.Repository)
	}
	return nil
}

// hasWhole reports whether id is a commit, and not a tag, whose history and
// files are all there. A fetch that was killed may have left only some.
func (c Checkout) hasWhole(ctx context.Context, h *host.Reader, id string) bool {
	if kind, _ := c.query(ctx, h, "cat-file", "-t", id); kind != "commit" {
		return false
	}
	_, err := c.query(ctx, h, "rev-list", "--quiet", "--objects", id, "--not", "--all", "--")
	return err == nil
}
