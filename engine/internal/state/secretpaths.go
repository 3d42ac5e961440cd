package state

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
)

// SecretPaths is the files that ever held a secret. Their old content is never
// diffed, even once the site no longer says that it is sensitive.
type SecretPaths struct {
	log  log[verbatim]
	load func() (map[verbatim]bool, error)
	// torn is set if the file must be rewritten before it is appended to.
	torn bool
}

// OpenSecretPaths returns the list of a state directory, which is read on first use.
func OpenSecretPaths(dir string) *SecretPaths {
	s := &SecretPaths{log: log[verbatim]{path: filepath.Join(dir, "secret-paths")}}
	s.load = sync.OnceValues(func() (map[verbatim]bool, error) {
		paths, lost, err := s.log.read()
		if s.torn = lost.torn; err == nil && lost.lines != nil && !lost.torn {
			err = fmt.Errorf("%s is damaged at line %d; mend or remove that line", s.log.path, lost.lines[0])
		}
		known := make(map[verbatim]bool, len(paths))
		for _, path := range paths {
			known[path] = true
		}
		return known, err
	})
	return s
}

// Has reports whether path may have held a secret, as any may if the list is
// unreadable. It is safe for concurrent use, but not alongside Add.
func (s *SecretPaths) Has(path string) bool {
	known, err := s.load()
	return err != nil || known[verbatim(path)]
}

// Add puts paths on disk, before a secret is written to them.
func (s *SecretPaths) Add(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	known, err := s.load()
	fresh := slices.DeleteFunc(convertAll[verbatim](paths), func(path verbatim) bool { return known[path] })
	if err == nil && len(fresh) > 0 && s.torn {
		err = s.log.replace(slices.Sorted(maps.Keys(known)))
		s.torn = err != nil
	}
	if err == nil && len(fresh) > 0 {
		err = s.log.append(true, fresh...)
	}
	if err != nil {
		return fmt.Errorf("record that the file holds a secret: %w", err)
	}
	for _, path := range fresh {
		known[path] = true
	}
	return nil
}

// Close releases the file.
func (s *SecretPaths) Close() { s.log.close() }
