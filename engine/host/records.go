package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// backupStamp sorts by time and is the same width every time.
const backupStamp = "20060102T150405.000000000Z"

// Backup copies a regular file to STATE/backup/PATH/TIME, mode 0600, and keeps
// the newest keep copies.
func (w *Writer) Backup(path string, keep int) error {
	if keep <= 0 {
		return nil
	}
	info, err := w.Reader().Find(path)
	if err != nil || info.Kind != Regular {
		return err
	}
	dir := filepath.Join(w.host.stateDir, "backup", info.Path)
	if err := w.saveState(filepath.Join(dir, time.Now().UTC().Format(backupStamp)), w.Reader().Content(info), true); err != nil {
		return fmt.Errorf("back up %s: %w", info.Path, err)
	}
	entries, err := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.IsDir() })
	for _, entry := range entries[:max(len(entries)-keep, 0)] {
		err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
	}
	return err
}

// saveState writes a private file, which is not a change to the machine.
func (w *Writer) saveState(path string, content *Content, syncLater bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return w.host.Writer(w.Observer, syncLater).Replace(context.Background(), Replacement{
		Path: path, Content: content, Attrs: Attrs{Perm: new(Perm(0o600))}, Compared: true,
	})
}

const recordVersion = 1

type record[T any] struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Value   T      `json:"value"`
}

func (h *Host) recordPath(kind, name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(h.stateDir, "records", kind, hex.EncodeToString(sum[:16])+".json")
}

// LoadRecord returns what a resource type remembered about name, such as the
// digest of the archive that it extracted to a path.
func LoadRecord[T any](r *Reader, kind, name string) (value T, found bool, err error) {
	path := r.host.recordPath(kind, name)
	if value, found = Assumed[T](r, path); found {
		return value, true, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return value, false, unlessAbsent(err)
	}
	var stored record[T]
	if err := json.Unmarshal(data, &stored); err != nil {
		return value, false, fmt.Errorf("the record %s is damaged: %w", path, err)
	}
	if stored.Version != recordVersion {
		return value, false, fmt.Errorf("the record %s has format %d, and this converge reads format %d", path, stored.Version, recordVersion)
	}
	return stored.Value, true, nil
}

// SaveRecord stores value as JSON in the state directory, once the changes
// that it describes are durable. It does not count as a change.
func SaveRecord[T any](w *Writer, kind, name string, value T) error {
	data, err := json.Marshal(record[T]{recordVersion, name, value})
	if err != nil {
		return err
	}
	if err := w.host.Sync(); err != nil {
		return err
	}
	if err := w.saveState(w.host.recordPath(kind, name), Bytes(data), false); err != nil {
		return err
	}
	return w.host.Sync()
}

// Recorded is the effect of [SaveRecord].
func Recorded[T any](r *Reader, kind, name string, value T) Effect {
	return Assume(r.host.recordPath(kind, name), value)
}
