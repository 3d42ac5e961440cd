package archive

import (
	"errors"
	"iter"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/converge/converge/engine/host"
)

// Manifest is the names of an archive's entries, for a record. Each ends with a
// NUL, and that of a directory with a slash before it. They need not be UTF-8.
type Manifest []byte

// NewManifest lists entries.
func NewManifest(entries []Entry) (m Manifest) {
	for _, e := range entries {
		if m = append(m, e.Name...); e.Kind == host.Directory {
			m = append(m, '/')
		}
		m = append(m, 0)
	}
	return m
}

// all yields each name, and whether it is a directory's.
func (m Manifest) all() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for name := range strings.SplitSeq(string(m), "\x00") {
			if name != "" && !yield(strings.CutSuffix(name, "/")) {
				return
			}
		}
	}
}

// Overwrites reports whether extracting entries replaces anything that m lists.
func (x Extraction) Overwrites(entries []Entry, m Manifest) bool {
	listed := map[string]bool{}
	for name := range m.all() {
		listed[name] = true
	}
	for _, e := range entries {
		if e.Kind != host.Directory && x.wants(e) && listed[e.Name] {
			return true
		}
	}
	return false
}

// Drift is how a destination differs from a manifest. Content is not compared.
type Drift struct {
	Missing []string
	// Misowned and Shared have another owner or group. Shared files have other
	// hard links, perhaps outside, so they must be replaced and not changed.
	Misowned, Shared []string
	// Remaining counts the files and links that are there.
	Remaining int
}

// Inspect looks at each entry of m in the destination, and reads none.
func (x Extraction) Inspect(h *host.Reader, m Manifest) (Drift, error) {
	var drift Drift
	inside := strings.TrimSuffix(x.Destination, "/") + "/"
	for name, isDir := range m.all() {
		have, err := h.Find(inside + name)
		if err != nil && !errors.Is(err, syscall.ENOTDIR) {
			return drift, err
		}
		if !have.Exists() || !strings.HasPrefix(have.Path, inside) {
			drift.Missing = append(drift.Missing, name)
			continue
		}
		if !isDir {
			drift.Remaining++
		}
		if x.owner().On(have) == have || isDir && have.Kind != host.Directory {
			continue
		}
		if shared, err := h.HasOtherNames(have); err != nil {
			return drift, err
		} else if shared {
			drift.Shared = append(drift.Shared, name)
		} else {
			drift.Misowned = append(drift.Misowned, name)
		}
	}
	return drift, nil
}

func (x Extraction) owner() host.Attrs { return host.Attrs{UID: x.UID, GID: x.GID} }

// Chown gives the owner and group to the entries of these names.
func (x Extraction) Chown(w *host.Writer, names []string) error {
	root, err := w.OpenRoot(x.Destination)
	if err != nil {
		return err
	}
	defer root.Close()
	for i := 0; i < len(names) && err == nil; i++ {
		err = root.Chown(names[i], x.UID, x.GID)
	}
	return err
}

// ChownEffect predicts [Extraction.Chown].
func (x Extraction) ChownEffect(names []string) host.Effect {
	return host.Effects(func(r *host.Reader, lay func(host.Effect)) {
		for _, name := range names {
			if have, err := r.Lstat(filepath.Join(x.Destination, name)); err == nil {
				lay(host.Altered(x.owner().On(have)))
			}
		}
	})
}
