package host

import (
	"fmt"
	"io"

	"golang.org/x/sys/unix"
)

// Append opens an existing regular file, such as a log, to add to its end. It
// follows a trusted symbolic link, and does not count as a change.
func (w *Writer) Append(path string) (file io.WriteCloser, err error) {
	info, err := w.Reader().Stat(path)
	if err != nil {
		return nil, err
	} else if info.Kind != Regular {
		return nil, fmt.Errorf("%s is a %s, not a regular file", info.Path, info.Kind)
	}
	err = w.at(info.Path, func(p place) (err error) {
		file, err = p.open(unix.O_WRONLY | unix.O_APPEND)
		return err
	})
	return file, err
}
