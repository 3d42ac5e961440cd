package host

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/sys/unix"
)

// Once returns content that can be read only one time.
func Once(source io.Reader) *Content {
	return Stream(0, func() (io.ReadCloser, error) { return io.NopCloser(source), nil })
}

// ReadAt calls use with random access to the content. Content that is not
// backed by a file is read into memory, up to [MaxRead] bytes.
func (c *Content) ReadAt(use func(*io.SectionReader) error) error {
	source, err := c.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	if file, ok := source.(io.ReaderAt); ok {
		return use(io.NewSectionReader(file, 0, c.size))
	}
	data, err := c.Read(MaxRead)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

func (d *descriptor) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := unix.Pread(d.fd, buffer, offset)
	if err == nil && n < len(buffer) {
		return n, io.EOF
	}
	return max(n, 0), pathError("read", d.path, err)
}

// Stamp is text that changes whenever the file is written to or replaced: no
// program can set the change time back. It is empty for a predicted file.
func (i Info) Stamp() string {
	if i.Predicted {
		return ""
	}
	return fmt.Sprint(i.dev, i.ino, i.Size, i.ctime)
}
