package host

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	stagingLogName = "staging"
	// stagingLogHeader is followed by directories, each ended by a NUL.
	stagingLogHeader = "converge staging 1\x00"
)

// stagingLog lists the directories in which this run has staged files. A run
// that ends removes it, so one that is found belongs to a run that was killed.
type stagingLog struct {
	file *os.File
	dirs map[string]bool
}

func (l *stagingLog) record(stateDir, dir string) error {
	if l.dirs[dir] {
		return nil
	}
	entry := dir + "\x00"
	if l.file == nil {
		file, err := os.OpenFile(filepath.Join(stateDir, stagingLogName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		l.file, l.dirs, entry = file, map[string]bool{}, stagingLogHeader+entry
	}
	if _, err := l.file.WriteString(entry); err != nil {
		return err
	}
	l.dirs[dir] = true
	return nil
}

func (l *stagingLog) close() {
	if l.file != nil {
		_ = l.file.Close()
		_ = os.Remove(l.file.Name()) // If it stays, the next run sweeps for nothing.
		*l = stagingLog{}
	}
}

func shortHash(text string) uint32 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(text))
	return hash.Sum32()
}

// stagingPrefix differs between state directories, whose runs may overlap.
func (h *Host) stagingPrefix() string { return fmt.Sprintf(".converge-%08x-", shortHash(h.stateDir)) }

// stage has create make something beside target. The name is hidden from
// globs, keeps the extension for verify commands, and is the same in every
// run: what a power cut leaves behind is found even if the log was lost.
func (h *Host) stage(target place, create func(place) error) (place, error) {
	dir := filepath.Dir(target.path)
	if appendOnly(target.dir) {
		return place{}, fmt.Errorf("cannot stage %s: its directory is append-only (see lsattr)", target.path)
	}
	if err := h.staging.record(h.stateDir, dir); err != nil {
		return place{}, fmt.Errorf("note the change in the state directory: %w", err)
	}
	extension := filepath.Ext(target.name)
	if len(extension) > 32 {
		extension = ""
	}
	named := func(number uint32) place {
		name := fmt.Sprintf("%s%08x%s", h.stagingPrefix(), number, extension)
		return place{target.dir, name, filepath.Join(dir, name)}
	}
	staged := named(shortHash(target.name))
	err := create(staged)
	if errors.Is(err, unix.EEXIST) {
		discard(staged)
		err = create(staged)
	}
	if errors.Is(err, unix.EEXIST) { // Another user holds the name.
		staged = named(rand.Uint32())
		err = create(staged)
	}
	return staged, refusal("create", target.path, err)
}

// discard removes what was staged. There is nothing more to try if it fails. A
// directory with something in it is not ours, whatever it was renamed to.
func discard(staged place) { _, _ = removeAt(staged, false) }

// Sweep removes the staging files of a run that was killed.
func (h *Host) Sweep() error {
	path := filepath.Join(h.stateDir, stagingLogName)
	log, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for dir := range strings.SplitSeq(strings.TrimPrefix(string(log), stagingLogHeader), "\x00") {
		if filepath.IsAbs(dir) {
			err = errors.Join(err, unlessAbsent(h.sweepDir(dir)))
		}
	}
	return errors.Join(err, os.Remove(path))
}

func (h *Host) sweepDir(dir string) error {
	fd, err := openResolved(dir, searchOnly|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	names, err := readNames(dir)
	prefix := h.stagingPrefix()
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			_, failed := removeAt(place{fd, name, filepath.Join(dir, name)}, false)
			err = errors.Join(err, failed)
		}
	}
	return err
}
