//go:build system

package webserver_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/examples/internal/container"
)

func TestWebserver(t *testing.T) {
	e := container.Copy(t)
	// A reload returns before the new workers have taken over.
	serves := func(text string) {
		t.Helper()
		e.Sh("for try in $(seq 100); do curl -fsSi http://localhost/ | grep -q '" + text + "' && exit; sleep 0.1; done; false")
	}
	reloads := func(want string) {
		t.Helper()
		if got := e.Sh("journalctl --sync; journalctl -u nginx -o cat | grep -c ^Reloaded"); got != want {
			t.Fatalf("systemd has reloaded nginx %s times, want %s", got, want)
		}
	}
	e.ConvergeFromClean()
	serves("It converges")
	reloads("1")

	const setting = "--set=nginx.keepalive_timeout=0"
	changed := e.Converge(setting).OK().Says("-    keepalive_timeout 65;\n+    keepalive_timeout 0;")
	want := []string{"template[/etc/nginx/nginx.conf] create", "execute[check nginx] run", "service[nginx] reload"}
	if diff := cmp.Diff(want, changed.Updates()); diff != "" {
		t.Fatalf("a changed attribute (-want +got):\n%s", diff)
	}
	serves("Connection: close")
	reloads("2")

	const template = "cookbooks/nginx/templates/site.tpl"
	good := e.Read(template)
	e.Write(template, good+"nonsense;\n")
	for range 2 {
		e.Converge(setting).Fails(`unknown directive "nonsense"`)
		serves("It converges")
		reloads("2")
	}

	// Even when the file is mended by hand, so that the template is up to date.
	e.Write(template, good)
	e.Sh("sed -i /nonsense/d /etc/nginx/sites-enabled/www")
	if updates := e.Converge(setting).OK().Updates(); !slices.Equal(updates, want[1:]) {
		t.Fatalf("once mended, the run did %q", updates)
	}
	reloads("3")
	e.Converge(setting).Unchanged()
}
