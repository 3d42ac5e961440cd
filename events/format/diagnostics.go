package format

import (
	"fmt"
	"io"

	"github.com/converge/converge/events"
)

// WriteDiagnostics writes each diagnostic with its place, source and detail.
func WriteDiagnostics(w io.Writer, diagnostics []events.Diagnostic, _ Options) error {
	for _, d := range diagnostics {
		if _, err := fmt.Fprintln(w, Printable(d.String())); err != nil {
			return err
		}
	}
	return nil
}
