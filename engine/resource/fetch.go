package resource

import (
	"context"
	"io"

	"github.com/converge/converge/engine/host"
)

// Fetcher gets the content of a [File] while its step is applied, and passes it
// to store. A store that fails changes nothing, so it may be called again. Both
// return [host.ErrUnchanged] if the file already has the content.
type Fetcher func(ctx context.Context, w *host.Writer, store func(io.Reader) error) error

// supply returns the step that gives f's content to write.
func (f File) supply(write func(context.Context, *host.Writer, *host.Content) error) Apply {
	return func(ctx context.Context, w *host.Writer) error {
		if f.Fetch == nil {
			return write(ctx, w, f.Content)
		}
		return f.Fetch(ctx, w, func(body io.Reader) error { return write(ctx, w, host.Once(body)) })
	}
}
