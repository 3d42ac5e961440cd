package git

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/converge/converge/engine/host"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	sha1Digits   = 40
	sha256Digits = 64
)

// CheckName fails unless name can be a branch, a tag, a remote or a commit. One
// that passes cannot be taken for an option, a pattern or a refspec.
func CheckName(name string) error {
	valid := !strings.ContainsAny(name, ` ~^:?*[\`) && !strings.ContainsFunc(name, unicode.IsControl) &&
		!strings.Contains(name, "..") && !strings.Contains(name, "@{") && name != "@" &&
		strings.IndexAny(name, "-+") != 0 && !strings.HasSuffix(name, ".")
	for part := range strings.SplitSeq(name, "/") {
		valid = valid && part != "" && part[0] != '.' && !strings.HasSuffix(part, ".lock")
	}
	if !valid {
		return fmt.Errorf("%q is not a name that git allows for a branch, tag or remote", name)
	}
	return nil
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

func isCommit(text string) bool {
	return (len(text) == sha1Digits || len(text) == sha256Digits) && isHex(text)
}

// Target is a revision as the repository has it now.
type Target struct {
	Commit string
	// Ref is HEAD or a full name. It is empty for a commit given by its id.
	Ref string
}

// Resolve asks the repository about the revision, unless that is a commit id.
func (c Checkout) Resolve(ctx context.Context, h *host.Reader, have State) (Target, error) {
	if id := strings.ToLower(c.Revision); isCommit(id) {
		return Target{Commit: id}, nil
	}
	refs := []string{tagPrefix + c.Revision, branchPrefix + c.Revision}
	if c.Revision == "HEAD" || strings.HasPrefix(c.Revision, "refs/") {
		refs = []string{c.Revision}
	}
	args := []string{"ls-remote", "--", c.Repository.address}
	for _, ref := range refs {
		args = append(args, ref, ref+"^{}")
	}
	command := c.command(args...)
	if !have.hasGitDir {
		command.Dir = "/"
	}
	command.Label = "git ls-remote " + c.Repository.address
	listing, err := output(h.Query(ctx, command))
	if err != nil {
		return Target{}, err
	}
	if target, found := pick(listing, refs); found {
		return target, nil
	}
	hint := ""
	if branch, tracking := strings.CutPrefix(c.Revision, c.Remote+"/"); tracking {
		hint = fmt.Sprintf("; did you mean %q?", branch)
	} else if isHex(c.Revision) {
		hint = "; a commit id must be written in full"
	}
	return Target{}, fmt.Errorf("%s has no branch or tag %q%s", c.Repository, c.Revision, hint)
}

// pick returns the first of refs that is in the output of ls-remote. An
// annotated tag stands for its commit.
func pick(listing string, refs []string) (Target, bool) {
	commits := map[string]string{}
	for line := range strings.SplitSeq(listing, "\n") {
		if commit, ref, _ := strings.Cut(line, "\t"); isCommit(commit) {
			commits[ref] = commit
		}
	}
	for _, ref := range refs {
		for _, name := range []string{ref + "^{}", ref} {
			if commits[name] != "" {
				return Target{commits[name], ref}, true
			}
		}
	}
	return Target{}, false
}
