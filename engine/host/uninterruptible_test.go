package host_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/host"
)

// A pipe would break when the run is killed.
func TestUninterruptibleCommandWritesToAFile(t *testing.T) {
	w := host.New(t.TempDir(), t.TempDir()).Writer(nil, false)
	result, err := w.Run(t.Context(), host.Command{
		Args: host.Shell("test -f /dev/fd/1 && test -f /dev/fd/2 && echo out && echo err >&2"), Uninterruptible: true,
	})
	if diff := cmp.Diff("out\nerr\n", result.Output); diff != "" || err != nil {
		t.Errorf("error %v, output (-want +got):\n%s", err, diff)
	}
}
