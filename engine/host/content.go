package host

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
)

// ErrTooLarge is the error of [Content.Read] past its limit.
var ErrTooLarge = errors.New("too large")

// Content is the bytes of a file, in memory or streamed from their source.
type Content struct {
	size int64
	data []byte
	open func() (io.ReadCloser, error)
}

// Bytes returns data as content. The caller must not modify it afterwards.
func Bytes(data []byte) *Content { return &Content{size: int64(len(data)), data: data} }

// Stream returns content that open reads anew each time. size is a hint.
func Stream(size int64, open func() (io.ReadCloser, error)) *Content {
	return &Content{size: size, open: open}
}

// Size returns the length that the content was made with.
func (c *Content) Size() int64 { return c.size }

// Open starts reading from the beginning.
func (c *Content) Open() (io.ReadCloser, error) {
	if c.open == nil {
		return io.NopCloser(bytes.NewReader(c.data)), nil
	}
	return c.open()
}

// Read returns all the bytes, or [ErrTooLarge] if there are more than limit.
func (c *Content) Read(limit int64) ([]byte, error) {
	if c.size > limit {
		return nil, ErrTooLarge
	}
	if c.open == nil {
		return c.data, nil
	}
	source, err := c.open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	buffer := bytes.NewBuffer(make([]byte, 0, max(c.size, 0)+bytes.MinRead))
	if n, err := buffer.ReadFrom(io.LimitReader(source, limit+1)); err != nil {
		return nil, err
	} else if n > limit {
		return nil, ErrTooLarge
	}
	return buffer.Bytes(), nil
}

// WriteTo copies the content to w.
func (c *Content) WriteTo(w io.Writer) (int64, error) {
	source, err := c.Open()
	if err != nil {
		return 0, err
	}
	defer source.Close()
	return io.Copy(w, source)
}

// SHA256 returns the digest of the content in hexadecimal.
func (c *Content) SHA256() (string, error) {
	hash := sha256.New()
	_, err := c.WriteTo(hash)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Equal compares byte by byte, in bounded memory. Sizes prove nothing: files
// in /proc and /sys misreport theirs.
func (c *Content) Equal(other *Content) (bool, error) {
	left, err := c.Open()
	if err != nil {
		return false, err
	}
	defer left.Close()
	right, err := other.Open()
	if err != nil {
		return false, err
	}
	defer right.Close()

	chunk := min(max(c.size, other.size, 255)+1, 128<<10)
	buffer := make([]byte, 2*chunk)
	for {
		a, err := fill(left, buffer[:chunk])
		if err != nil {
			return false, err
		}
		b, err := fill(right, buffer[chunk:])
		if err != nil || !bytes.Equal(a, b) {
			return false, err
		}
		if int64(len(a)) < chunk {
			return true, nil
		}
	}
}

// fill reads until buffer is full or the source ends.
func fill(source io.Reader, buffer []byte) ([]byte, error) {
	n, err := io.ReadFull(source, buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return buffer[:n], err
}
