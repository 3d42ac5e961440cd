package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// logVersion is the format of every log: a line "converge NAME 1", and then a
// line for each record, with the CRC-32 of its JSON, a space and the JSON.
const logVersion = 1

// log is a file of records that is only appended to, or replaced whole.
type log[T any] struct {
	path string
	file *os.File
	size int64
}

// damage is what could not be read of a log.
type damage struct {
	lines []int
	// torn is set if that is only an unfinished last line, as a power cut leaves.
	torn bool
}

func (l *log[T]) header() string { return "converge " + filepath.Base(l.path) + " " }

func (l *log[T]) read() (records []T, lost damage, err error) {
	data, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, lost, nil
	} else if err != nil {
		return nil, lost, err
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		text, whole := bytes.CutSuffix(line, []byte("\n"))
		if rest, isHeader := bytes.CutPrefix(text, []byte(l.header())); isHeader && number == 1 && whole {
			if version, err := strconv.Atoi(string(rest)); version == logVersion {
				continue
			} else if err == nil && version > logVersion {
				return nil, lost, fmt.Errorf("%s has format %d, and this converge reads format %d; upgrade it", l.path, version, logVersion)
			}
		}
		var record T
		sum, encoded, _ := bytes.Cut(text, []byte(" "))
		readable := string(sum) == checksum(encoded) && json.Unmarshal(encoded, &record) == nil
		if readable {
			records = append(records, record)
		}
		if !readable || !whole {
			lost = damage{append(lost.lines, number), !whole && number > 1 && lost.lines == nil}
		}
	}
	return records, lost, nil
}

func checksum(data []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(data)) }

func encode[T any](out []byte, records []T) ([]byte, error) {
	for _, record := range records {
		encoded, err := json.Marshal(record)
		if err != nil {
			return nil, err
		}
		out = fmt.Appendf(out, "%s %s\n", checksum(encoded), encoded)
	}
	return out, nil
}

// append adds records, all or none, and waits for the disk if durable is set.
func (l *log[T]) append(durable bool, records ...T) error {
	if l.file == nil {
		if err := l.open(); err != nil {
			return err
		}
	}
	data, err := encode(nil, records)
	if err == nil {
		_, err = l.file.WriteAt(data, l.size)
	}
	if err == nil && durable {
		err = l.file.Sync()
	}
	if err != nil {
		return errors.Join(err, l.file.Truncate(l.size))
	}
	l.size += int64(len(data))
	return nil
}

func (l *log[T]) open() error {
	info, err := os.Stat(l.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		if err = l.replace(nil); err == nil {
			// The state directory itself may be new.
			err = syncDir(filepath.Dir(filepath.Dir(l.path)))
		}
		if err == nil {
			info, err = os.Stat(l.path)
		}
	} else if err == nil {
		// The run that made it may have been killed before its name was durable.
		err = syncDir(filepath.Dir(l.path))
	}
	if err != nil {
		return err
	}
	l.size = info.Size()
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|syscall.O_NOFOLLOW, 0)
	return err
}

// replace atomically makes records the whole log.
func (l *log[T]) replace(records []T) error {
	l.close()
	data, err := encode(fmt.Appendf(nil, "%s%d\n", l.header(), logVersion), records)
	if err != nil {
		return err
	}
	staged := l.path + ".new"
	file, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(staged, l.path)
	}
	if err != nil {
		_ = os.Remove(staged)
		return err
	}
	return syncDir(filepath.Dir(l.path))
}

// sweep removes what a run that was killed in replace left.
func (l *log[T]) sweep() { _ = os.Remove(l.path + ".new") }

func (l *log[T]) close() {
	if l.file != nil {
		_ = l.file.Close() // What had to be durable was synced.
		l.file = nil
	}
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// verbatim is text that survives JSON even if it is not UTF-8.
type verbatim string

func (v verbatim) MarshalText() ([]byte, error) {
	quoted := strconv.AppendQuote(nil, string(v))
	return quoted[1 : len(quoted)-1], nil
}

func (v *verbatim) UnmarshalText(text []byte) error {
	unquoted, err := strconv.Unquote(`"` + string(text) + `"`)
	*v = verbatim(unquoted)
	return err
}
