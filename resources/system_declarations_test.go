package resources_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

// TestSystemTypesRefuseMistakes only compiles, so it is safe on any machine.
// In its sites, a semicolon is a line break.
func TestSystemTypesRefuseMistakes(t *testing.T) {
	const key = `user = "a"; key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"`
	for _, tc := range []struct{ header, body, want string }{
		{`service "--all"`, ``, "not the name of a unit"},
		{`service "ssh*"`, ``, "not the name of a unit"},
		{`systemd_unit "app"`, ``, "no unit suffix"},
		{`systemd_unit "a.service"`, `content = { Service = { User = "a\nExecStart=x" } }`, "line break"},
		{`systemd_unit "a.service"`, `content = ""`, "takes as a mask"},
		{`systemd_unit "a.service"`, `drop_in = "../b"`, "cannot name a drop-in"},
		{`user "-r"`, ``, "cannot name an account"},
		{`user "1000"`, ``, "cannot name an account"},
		{`user "a"`, `comment = "x\nroot"`, "line break"},
		{`user "a"`, `password = "x\nroot:y"`, ""},
		{`user "a"`, `password = ""`, ""},
		{`user "a"`, `uid = -1`, "from 0 to"},
		{`user "a"`, `expire_date = "tomorrow"`, "YYYY-MM-DD"},
		{`group "a"`, `members = "b,c"`, "cannot name an account"},
		{`group "a"`, `members = "b"; excluded_members = "b"`, "in both"},
		{`ssh_authorized_key "a"`, `user = "a"; key = "ssh-rsa AAAA"`, "not a public key"},
		{`ssh_authorized_key "a"`, key + `; comment = "a\nb"`, "line break"},
		{`ssh_authorized_key "a"`, key + `; options = "command=a\nb"`, "line break"},
		{`sudo "a"`, ``, "needs users"},
		{`sudo "../a"`, `users = "a"`, "cannot name a file"},
		{`sudo "a"`, `users = "#0"`, "cannot name a user"},
		{`sudo "a"`, `users = "a"; commands = "/bin/ls\nb ALL=ALL"`, "line break"},
		{`sudo "a"`, `users = "a"; runas = "b) ALL, (c"`, "who to run as"},
		{`cron_d "a.b"`, `command = "x"`, "would skip"},
		{`cron_d "a"`, `command = "x"; minute = 60`, "not from 0 to 59"},
		{`cron_d "a"`, `command = "x\n* * * * * root y"`, "line break"},
		{`cron_d "a"`, `command = "x"; mailto = "a\nb"`, "line break"},
		{`cron_d "a"`, `command = "x"; hour = 1; predefined_value = "@daily"`, "one or the other"},
		{`mount "swap"`, `device = "a"`, "not an absolute path"},
		{`mount "/a"`, `device = "a\nb"`, "line break"},
		{`sysctl "net/../../x"`, `value = 1`, "not the name of a kernel parameter"},
		{`sysctl "a.b"`, `value = "1\nc.d = 2"`, "line break"},
		{`hostname "-F"`, ``, "not a host name"},
		{`hostname "a"`, `ipaddress = "b"`, "not an IP address"},
		{`timezone "../../../etc/shadow"`, ``, "not the name of a time zone"},
	} {
		site := tc.header + " {\n" + strings.ReplaceAll(tc.body, "; ", "\n") + "\n}\n"
		_, err := engine.Compile(t.Context(), resourcetest.NewSite(t, resources.Builtin(), resourcetest.Files{"site.hcl": site}).Config)
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%sgave %v, want %q", site, err, tc.want)
		}
	}
}

// With commands of its own for everything, a service never reaches systemd.
func TestServiceWithOwnCommands(t *testing.T) {
	declare := func(start, action string) string {
		return `service "converge-test-own-commands" {
			start_command  = "` + start + `"
			stop_command   = "rm up; echo stop >>log"
			reload_command = "echo reload >>log"
			status_command = "test -e up"
			settle_time    = 0
			timeout        = 1
			action         = ` + action + "\n}"
	}
	const start = "touch up; echo start >>log"
	s := resourcetest.Run(t, resources.Builtin(), resourcetest.Case{Site: declare(start, `"start"`), Check: "test -e up", Drifts: []string{"rm up log"}})

	s.Write("site.hcl", declare(start, `["stop", "reload", "start", "reload", "restart"]`))
	if diff := resourcetest.Mispredicted(s.WhyRun().OK(), s.Apply().OK()); diff != "" {
		t.Errorf("why-run was wrong (-predicted +real):\n%s", diff)
	}
	s.Sh(`test "$(xargs <log)" = "start stop start reload stop start"`)

	s.Write("site.hcl", declare("true", `"restart"`))
	s.Apply().Fails("status_command still fails")
}

func TestSystemTypeExamplesCompile(t *testing.T) {
	names := strings.Fields("service systemd_unit user group ssh_authorized_key sudo cron_d mount sysctl hostname timezone")
	for _, documented := range resources.Builtin() {
		if slices.Contains(names, documented.Name) {
			resourcetest.CompileExample(t, resources.Builtin(), documented, nil)
		}
	}
}
