package packages

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
)

const (
	dpkgStatus  = "/var/lib/dpkg/status"
	dpkgJournal = "/var/lib/dpkg/updates"
)

// stanza is the fields that matter in one paragraph of a dpkg control file.
type stanza struct{ name, arch, version, status, provides string }

// stanzas parses a control file. The fields point into text, and the rest of it
// is only scanned for line ends, which keeps a status file of megabytes cheap.
func stanzas(text string) iter.Seq[stanza] {
	return func(yield func(stanza) bool) {
		var s stanza
		for line := range strings.Lines(text) {
			switch line[0] {
			case 'P', 'A', 'V', 'S', 'p', 'a', 'v', 's':
				s.set(line)
			case '\n':
				if s.name != "" && !yield(s) {
					return
				}
				s = stanza{}
			}
		}
		if s.name != "" {
			yield(s)
		}
	}
}

func (s *stanza) set(line string) {
	key, value, _ := strings.Cut(line, ":")
	is := func(field string) bool { return len(key) == len(field) && strings.EqualFold(key, field) }
	switch value = strings.TrimSpace(value); {
	case is("Package"):
		s.name = value
	case is("Architecture"):
		s.arch = value
	case is("Version"):
		s.version = value
	case is("Status"):
		s.status = value
	case is("Provides"):
		s.provides = value
	}
}

// state reads the Status field, such as "hold ok installed".
func (s stanza) state() (status Status, held bool) {
	want, rest, _ := strings.Cut(s.status, " ")
	flag, state, _ := strings.Cut(rest, " ")
	switch {
	case flag == "reinstreq":
		status = Broken
	case state == "installed", state == "triggers-pending", state == "triggers-awaited":
		status = Installed
	case state == "config-files":
		status = ConfigOnly
	case state != "not-installed" && state != "":
		status = Broken
	}
	return status, want == "hold"
}

// qualified returns the name with its architecture.
func (s stanza) qualified() string {
	if s.arch == "" {
		return s.name
	}
	return s.name + ":" + s.arch
}

// parseStatus reads dpkg's status file. A later stanza replaces an earlier one.
func parseStatus(data []byte) (*database, error) {
	all := slices.Collect(stanzas(string(data)))
	db := &database{manager: "apt", packages: make(map[string]Package, len(all)), providers: map[string][]string{}, native: "all"}
	if i := slices.IndexFunc(all, func(s stanza) bool { return s.name == "dpkg" }); i >= 0 {
		db.native = all[i].arch
	}
	for _, s := range slices.Backward(all) {
		p := Package{Name: db.canonical(s.qualified()), Version: s.version}
		if _, replaced := db.packages[p.Name]; replaced {
			continue
		}
		p.Status, p.Held = s.state()
		db.packages[p.Name] = p
		db.unfinished = db.unfinished || p.Status == Broken
		for provided := range strings.FieldsFuncSeq(s.provides, func(c rune) bool { return c == ',' }) {
			// What a foreign package provides has its architecture too.
			virtual, _, _ := strings.Cut(provided, "(")
			virtual = strings.TrimSpace(virtual) + strings.TrimPrefix(p.Name, s.name)
			db.providers[virtual] = append(db.providers[virtual], p.Name)
		}
	}
	return db, nil
}

func (Apt) database(_ context.Context, h *host.Reader) (*database, error) {
	return host.Cached(h, "dpkg", func() (*database, error) {
		journal, err := readJournal(h)
		if err != nil {
			return nil, err
		}
		if journal == nil {
			db, err := host.Parsed(h, dpkgStatus, parseStatus)
			if errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf("this machine does not use dpkg: %w", err)
			}
			return db, err
		}
		status, err := h.ReadFile(dpkgStatus)
		if err != nil {
			return nil, err
		}
		db, err := parseStatus(slices.Concat(status, journal))
		db.interrupted = true
		return db, err
	})
}

// readJournal returns the stanzas that a running or interrupted dpkg has not yet
// merged into the status file, or nil.
func readJournal(h *host.Reader) (journal []byte, err error) {
	entries, err := h.Glob(dpkgJournal + "/[0-9]*")
	for _, entry := range entries {
		data, err := h.ReadFile(entry)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		journal = append(append(journal, "\n\n"...), data...)
	}
	return journal, err
}
