package resources

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

// repositoryRecord holds the digest of a repository's files as they were at its
// last successful refresh. Until it matches, every run tries again.
const repositoryRecord = "repository"

// repositoryFiles is what declares one package repository on the machine.
type repositoryFiles struct {
	// paths starts with the file that names the repository.
	paths []string
	// origin is whatever else the files were made from.
	origin string
}

func (f repositoryFiles) digest(h *host.Reader) (string, error) {
	hash := sha256.New()
	hash.Write([]byte(f.origin))
	for _, path := range f.paths {
		data, err := h.ReadFile(path)
		if err != nil {
			return "", err
		}
		hash.Write(data)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// settled reports whether the files are as they were at the last refresh.
func (f repositoryFiles) settled(h *host.Reader) (bool, error) {
	recorded, _, err := host.LoadRecord[string](h, repositoryRecord, f.paths[0])
	// A file that cannot be read is not settled, and planning it says why.
	digest, _ := f.digest(h)
	return digest != "" && digest == recorded, err
}

// planRefresh adds a step that runs refresh, and records that it succeeded.
func (f repositoryFiles) planRefresh(p *resource.Plan, summary string, refresh resource.Apply, effects ...host.Effect) {
	if digest, err := f.digest(p.Host()); err == nil {
		effects = append(effects, host.Recorded(p.Host(), repositoryRecord, f.paths[0], digest))
	}
	p.Change(summary, func(ctx context.Context, w *host.Writer) error {
		// Repairing drift restores files that an old record would match.
		if err := host.SaveRecord(w, repositoryRecord, f.paths[0], ""); err != nil {
			return err
		}
		if err := refresh(ctx, w); err != nil {
			return err
		}
		digest, err := f.digest(w.Reader())
		if err != nil {
			return err
		}
		return host.SaveRecord(w, repositoryRecord, f.paths[0], digest)
	}, append(effects, host.Opaque{})...)
}

// planRepositoryFile plans a file of a repository, with the folder that holds it.
// Everyone may read it, unless it holds a secret.
func planRepositoryFile(ctx context.Context, p *resource.Plan, f resource.File, secret bool) error {
	if err := ensureDirectory(ctx, p, resource.Directory{Path: filepath.Dir(f.Path), Access: ownedByRoot(0o755), Parents: true}); err != nil {
		return err
	}
	f.Access, f.Backups = ownedByRoot(0o644), systemBackups
	if secret {
		f.Access = ownedByRoot(0o600)
	}
	return p.File(ctx, f)
}

func planRepositoryRemoval(p *resource.Plan, paths ...string) error {
	for _, path := range paths {
		have, err := p.Host().Find(path)
		if err == nil && have.Kind == host.Directory {
			err = fmt.Errorf("%s is a directory", have.Path)
		}
		if err == nil {
			err = p.Delete(have, systemBackups)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkRepositoryName refuses a name that apt or dnf would pass over, or that
// leads out of their folders.
func checkRepositoryName(property, name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"
	if name == "" || strings.Trim(name, allowed) != "" || name[0] == '.' || name[0] == '-' {
		return resource.Invalid(property, "%q cannot name a repository: use letters and digits, with _ - . or : between them", name)
	}
	return nil
}
