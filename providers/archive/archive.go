// Package archive reads tar and zip archives, and extracts them so that nothing
// outside the destination is touched.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/converge/converge/engine/host"
)

// Archive is a file to extract. Its format is told by its content.
type Archive struct {
	Content *host.Content
	// Strip is how many leading components each name loses. As in tar, "."
	// counts, and an entry with no more than that is left out.
	Strip int
}

// Entry is one thing that extraction makes.
type Entry struct {
	// Name is clean, and relative to the destination.
	Name string
	// Kind is a directory, a regular file or a symbolic link.
	Kind host.Kind
	// Perm has no setuid, setgid or sticky bit, and lets only the owner write.
	Perm host.Perm
	// Target is the text of a symbolic link, or the name of the earlier file
	// that a regular file is a hard link to.
	Target string
}

// member is an entry as a format holds it, with nothing checked.
type member struct {
	Entry
	modified time.Time
	size     int64
	body     io.Reader
}

// The limits against an archive that is made to fill the disk or the memory.
const (
	maxEntries   = 2_000_000
	maxNameBytes = 256 << 20
	maxName      = 4095
	// An archive may expand to baseSize and maxRatio times its own size.
	baseSize = 32 << 30
	maxRatio = 100
)

// List reads the whole archive, and returns its entries with each directory
// before what is in it. It fails if the archive is damaged or unsafe.
func (a Archive) List(ctx context.Context) (entries []Entry, err error) {
	err = a.walk(ctx, nil, func(m member) error {
		entries = append(entries, m.Entry)
		return nil
	})
	if err == nil && entries == nil {
		err = fmt.Errorf("nothing is left to extract after stripping %d components", a.Strip)
	}
	return entries, err
}

// walk calls visit for each member that passes the checks, and for the
// directories that the archive only implies.
func (a Archive) walk(ctx context.Context, progress func(int), visit func(member) error) error {
	return a.Content.ReadAt(func(file *io.SectionReader) error {
		check := checker{strip: a.Strip, visit: visit, kinds: map[string]host.Kind{}, room: baseSize + maxRatio*file.Size()}
		return read(io.NewSectionReader(&watched{ctx: ctx, file: file, progress: progress}, 0, file.Size()), func(m member) error {
			if err := check.admit(m); err != nil {
				return fmt.Errorf("entry %.200q: %w", m.Name, err)
			}
			return context.Cause(ctx)
		})
	})
}

// watched reports progress through a file, and ends with the run.
type watched struct {
	ctx      context.Context
	file     *io.SectionReader
	progress func(int)
	total    int64
}

func (w *watched) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	n, err := w.file.ReadAt(buffer, offset)
	if w.total += int64(n); w.progress != nil {
		w.progress(int(100 * w.total / w.file.Size()))
	}
	return n, err
}

// checker holds what the members so far have made and used up.
type checker struct {
	strip     int
	visit     func(member) error
	kinds     map[string]host.Kind
	room      int64
	entries   int
	nameBytes int
}

func (c *checker) admit(m member) (err error) {
	if err := c.charge(m); err != nil {
		return err
	}
	if m.Name, err = c.place(m.Name); err != nil || m.Name == "" {
		return err
	}
	m.Perm = m.Perm&0o755 | 0o400
	switch m.Kind {
	case host.Directory:
		m.Perm |= 0o700
	case host.Symlink:
		err = host.CheckLink(m.Name, m.Target)
	case host.Regular:
		if written := m.Target; written != "" {
			if m.Target, _ = c.place(written); c.kinds[m.Target] != host.Regular {
				err = fmt.Errorf("it is a hard link to %.200q, which is not an earlier file of the archive", written)
			}
		}
	default:
		err = fmt.Errorf("it is a %s; only files, directories and links are extracted", m.Kind)
	}
	if err != nil {
		return err
	}
	return c.add(m)
}

func (c *checker) charge(m member) error {
	c.entries++
	c.nameBytes += len(m.Name) + len(m.Target)
	switch {
	case len(m.Name) > maxName || len(m.Target) > maxName:
		return errors.New("its name or target is too long")
	case c.entries > maxEntries || c.nameBytes > maxNameBytes:
		return fmt.Errorf("the archive is past the limit of %d entries, or %d MiB of names", maxEntries, maxNameBytes>>20)
	case m.size < 0 || m.size > c.room:
		return fmt.Errorf("the archive expands past the limit of %d GiB plus %d times its size", baseSize>>30, maxRatio)
	}
	c.room -= m.size
	return nil
}

// place returns where a name goes in the destination, or "" for nowhere.
func (c *checker) place(name string) (string, error) {
	steps := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if path.IsAbs(name) || slices.Contains(steps, "..") || strings.Contains(name, "\x00") {
		return "", errors.New("its name leads outside the destination")
	}
	if name = path.Join(steps[min(c.strip, len(steps)):]...); name == "." {
		return "", nil
	}
	return name, nil
}

func (c *checker) add(m member) error {
	if parent := path.Dir(m.Name); parent != "." && c.kinds[parent] != host.Directory {
		implied := member{Entry: Entry{Name: parent, Kind: host.Directory, Perm: 0o755}}
		if err := c.charge(implied); err != nil {
			return err
		}
		if err := c.add(implied); err != nil {
			return err
		}
	}
	earlier := c.kinds[m.Name]
	if earlier != "" && earlier != m.Kind {
		return fmt.Errorf("it needs a %s at %q, where the archive has a %s", m.Kind, m.Name, earlier)
	} else if earlier == host.Directory {
		return nil
	}
	c.kinds[m.Name] = m.Kind
	return c.visit(m)
}
