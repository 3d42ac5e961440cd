//go:build system

package appserver_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/examples/internal/container"
)

func TestAppserver(t *testing.T) {
	e := container.Copy(t)
	shows := func(script, want string) {
		t.Helper()
		if got := e.Sh(script); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, which lacks %q", script, got, want)
		}
	}
	const visit = "curl -fsS --retry 5 --retry-connrefused http://localhost:8000/"
	e.Converge().Fails("none of the keys can decrypt it")
	e.Sh(`echo 'first"pass\word' | converge secret set db_password --recipient "$(converge secret keygen)"`)

	e.ConvergeFromClean()
	shows(visit, "Visits: 1")
	shows("id oncall", "admins")
	shows("sudo -l -U oncall", "NOPASSWD: /usr/bin/systemctl restart notes")
	shows("nft list ruleset", "ip saddr { 10.0.0.0/8, 192.168.0.0/16 } tcp dport 8000 accept")
	shows("systemctl start notes-tidy.service; systemctl is-active notes-tidy.timer", "active")
	shows("stat -c '%U %a' /etc/notes/db_password", "notes 600")

	updates := func(what string, want ...string) {
		t.Helper()
		result := e.Converge().OK()
		if diff := cmp.Diff(want, result.Updates()); diff != "" || strings.Contains(result.Text(), "pass'word") {
			t.Errorf("after %s (-want +got):\n%s\n%s", what, diff, result.Text())
		}
		e.Converge().Unchanged()
	}
	e.Sh(`echo "second pass'word" | converge secret set db_password`)
	updates("a new password", "execute[set the password] run", "postgresql_role[notes] create", "file[/etc/notes/db_password] create")
	shows(visit, "Visits: 2")

	e.Sh("sed -i s/Visits:/Callers:/ cookbooks/notes/files/source/notes.py")
	updates("a new release", "remote_directory[/srv/notes-origin] create", "bash[commit the application] run",
		"git[/srv/notes/current] sync", "systemd_unit[notes.service] try_restart")
	shows(visit, "Callers: 3")
}
