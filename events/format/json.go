package format

import (
	"io"

	"github.com/converge/converge/events"
)

// jsonLines renders one JSON object a line.
type jsonLines struct{}

func newJSON(w io.Writer, _ Options) Formatter {
	return &buffered{w: w, renderer: jsonLines{}}
}

func (jsonLines) render(out []byte, e *events.Event) ([]byte, error) {
	data, err := e.MarshalJSON()
	return append(append(out, data...), '\n'), err
}

func (jsonLines) finish(out []byte) []byte { return out }
