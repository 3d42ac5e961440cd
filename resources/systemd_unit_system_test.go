//go:build system

package resources_test

import (
	"fmt"
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

func TestSystemdUnitSuite(t *testing.T) {
	const local = "/etc/systemd/system/"
	for name, c := range map[string]resourcetest.Case{
		"a service and its timer": {
			Site: `systemd_unit "sv-job.service" {
				content = "[Service]\nType=oneshot\nUser=later\nExecStart=/opt/comes/later\n"
				action  = ["create", "enable"]
			}
			systemd_unit "sv-job.timer" {
				content = {
					Timer   = { OnCalendar = ["daily", "weekly"], Persistent = false, AccuracySec = 5 }
					Install = { WantedBy = "timers.target" }
				}
				action = "create"
			}
			service "sv-job.timer" { action = ["enable", "start"] }`,
			Check: `systemctl is-active sv-job.timer; systemctl is-enabled sv-job.timer
				test "$(systemctl show -P AccuracyUSec sv-job.timer) $(stat -c %a ` + local + `sv-job.timer)" = "5s 644"`,
			Drifts: []string{"chmod 666 " + local + "sv-job.timer", "sed -i s/=5/=9/ " + local + "sv-job.timer; systemctl daemon-reload"},
		},
		"a drop-in, also when written and not yet read": {
			Site: `systemd_unit "sv-a.service" {
				drop_in = "nice"
				content = { Service = { Nice = 3 } }
				action  = "create"
			}`,
			Setup:  vendorUnit("sv-a", sleeperUnit) + "systemctl start sv-a",
			Check:  `test "$(systemctl show -P Nice sv-a)" = 3`,
			Drifts: []string{"mv " + local + "sv-a.service.d kept; systemctl daemon-reload; mv kept " + local + "sv-a.service.d"},
		},
		"a template over the vendor's, written and not yet read": {
			Site: `systemd_unit "sv-t@.service" {
				content = "[Service]\nExecStart=/bin/sleep 1000\nNice=3\n"
				action  = "create"
			}`,
			Setup: vendorUnit("sv-t@", sleeperUnit) + `systemctl start sv-t@a
				printf '[Service]\nExecStart=/bin/sleep 1000\nNice=3\n' >` + local + "sv-t@.service",
			Check: `test "$(systemctl show -P Nice sv-t@a)" = 3`,
		},
		"delete and mask": {
			Site:  `systemd_unit "sv-a.service" { action = ["stop", "disable", "delete", "mask"] }`,
			Setup: "printf '" + wantedUnit + "' >" + local + "sv-a.service; systemctl enable --now sv-a",
			Check: `test "$(systemctl is-active sv-a) $(systemctl is-enabled sv-a)" = "inactive masked"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			unitSite(t, "")
			c.Watch = []string{"/etc/systemd"}
			resourcetest.Run(t, resources.Builtin(), c)
		})
	}
}

func TestSystemdUnitActions(t *testing.T) {
	s := unitSite(t, "")
	s.Sh(vendorUnit("sv-a", wantedUnit) + "mkdir /etc/systemd/system/sv-a.service.d; echo >/etc/systemd/system/sv-a.service.d/a.conf")
	for _, step := range []struct{ action, does string }{
		{"try_restart", ""}, {"reload_or_try_restart", ""},
		{"reload_or_restart", "restart"}, {"reload_or_restart", "reload"}, {"try_restart", "restart"},
		{"revert", "revert"}, {"revert", ""}, {"preset", "preset"}, {"preset", ""}, {"reenable", "reenable"},
	} {
		s.Write("site.hcl", fmt.Sprintf("systemd_unit \"sv-a.service\" {\naction = %q\nsettle_time = 0\n}", step.action))
		if r := s.Apply(); step.does == "" {
			r.Unchanged()
		} else {
			wantUpdates(t, r.Says(step.does+" sv-a.service"), "systemd_unit[sv-a.service] "+step.action)
		}
	}
}

func TestSystemdUnitRefusals(t *testing.T) {
	s := unitSite(t, "")
	s.Sh(vendorUnit("sv-vendor", sleeperUnit) + "systemctl mask sv-masked")
	for _, tc := range []struct{ unit, dropIn, settings, want string }{
		{"sv-a", "", `Type = "simple"`, "no ExecStart="},
		{"sv-a", "", `ExecStart = "/bin/true", Restrat = "always"`, "/etc/systemd/system/sv-a.service:3: Unknown key"},
		{"sv-a", "", `ExecStart = "/bin/true", Restart = sensitive("hunter2")`, "withheld"},
		{"sv-vendor", "second", `ExecStart = "/bin/true"`, "more than one ExecStart="},
		{"sv-masked", "", `ExecStart = "/bin/true"`, "sv-masked.service is masked"},
	} {
		s.Write("site.hcl", fmt.Sprintf("systemd_unit \"%s.service\" {\naction = \"create\"\ndrop_in = %q\ncontent = { Service = { %s } }\n}", tc.unit, tc.dropIn, tc.settings))
		s.Apply().Fails(tc.want)
		s.Sh(`test -z "$(find /etc/systemd/system -type f -path '*sv-*')"`)
	}
}
