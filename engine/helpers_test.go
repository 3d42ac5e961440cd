package engine_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/events"
	"github.com/converge/converge/resources"
)

type files = resourcetest.Files

func newSite(t testing.TB, siteFile string, others ...files) *resourcetest.Site {
	t.Helper()
	s := resourcetest.NewSite(t, resources.Builtin(), files{"site.hcl": siteFile})
	for _, more := range others {
		for name, content := range more {
			s.Write(name, content)
		}
	}
	return s
}

// step declares a command that adds its name to the trace, and fails while a
// file NAME.broken exists.
func step(name string, lines ...string) string {
	return fmt.Sprintf("execute %q {\n  command = \"echo %[1]s >> trace; test ! -e %[1]s.broken\"\n  %s\n}\n", name, strings.Join(lines, "\n  "))
}

// handler is a step that runs only when it is notified.
func handler(name string, lines ...string) string {
	return step(name, append(lines, `action = "nothing"`)...)
}

// conf declares a file whose content is its name.
func conf(name string, lines ...string) string {
	return fmt.Sprintf("file %q {\n  content = %[1]q\n  %s\n}\n", name, strings.Join(lines, "\n  "))
}

func notify(timing, action, address string) string {
	return fmt.Sprintf("notifies %q {\n    resource = %q\n    timing = %q\n  }", action, address, timing)
}

func delayed(name string) string     { return notify("delayed", "run", "execute["+name+"]") }
func immediately(name string) string { return notify("immediately", "run", "execute["+name+"]") }
func before(name string) string      { return notify("before", "run", "execute["+name+"]") }

// custom defines a type with one action.
func custom(name string, body ...string) string {
	return fmt.Sprintf("resource %q {\n action \"run\" {\n%s}\n}\n", name, strings.Join(body, ""))
}

// traced applies the site and checks which steps ran, and whether it failed.
func traced(t *testing.T, s *resourcetest.Site, want string, wantFailure bool) resourcetest.Result {
	t.Helper()
	s.Write("trace", "")
	result := s.Apply()
	got := strings.Join(strings.Fields(s.Read("trace")), " ")
	if got != want || (result.Err != nil) != wantFailure {
		t.Fatalf("ran %q with error %v; want %q, failure %t\n%s", got, result.Err, want, wantFailure, result.Text())
	}
	return result
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func logged(result resourcetest.Result) (messages []string) {
	for _, e := range result.Events {
		if e.Kind == events.Log {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

func absent(t *testing.T, s *resourcetest.Site, name string) {
	t.Helper()
	if _, err := os.Lstat(s.Path(name)); !os.IsNotExist(err) {
		t.Errorf("%s should not exist: %v", name, err)
	}
}
