//go:build system

package resources_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

const (
	sleeperUnit = `[Service]\nExecStart=/bin/sleep 1000\nExecReload=/bin/true\n`
	wantedUnit  = sleeperUnit + `[Install]\nWantedBy=multi-user.target\n`
)

// containerSite returns a site in the container. cleanup runs when the test ends.
func containerSite(t *testing.T, site, cleanup string) *resourcetest.Site {
	t.Helper()
	resourcetest.InContainer(t)
	s := resourcetest.NewSite(t, resources.Builtin(), resourcetest.Files{"site.hcl": site})
	t.Cleanup(func() { s.Sh("set +e; " + cleanup + "\ntrue") })
	return s
}

// unitSite is containerSite for tests whose units are named sv-*.
func unitSite(t *testing.T, site string) *resourcetest.Site {
	t.Helper()
	return containerSite(t, site, `systemctl stop 'sv-*'; systemctl reset-failed 'sv-*'
		find /etc/systemd /run/systemd/system /lib/systemd/system /etc/init.d /etc/rc?.d -name '*sv-*' -prune -exec rm -r {} +
		systemctl daemon-reload`)
}

// vendorUnit returns the script that installs a unit as a package would.
func vendorUnit(name, text string) string {
	return fmt.Sprintf("printf '%s' >/lib/systemd/system/%s.service\n", text, name)
}

func wantUpdates(t *testing.T, r resourcetest.Result, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, r.OK().Updates()); diff != "" {
		t.Fatalf("updates (-want +got):\n%s\n%s", diff, r.Text())
	}
}

func TestServiceSuite(t *testing.T) {
	for name, c := range map[string]resourcetest.Case{
		"enable and start": {
			Site:  `service "sv-a" {` + "\n" + `action = ["enable", "start"]` + "\nsettle_time = 0\n}",
			Setup: vendorUnit("sv-a", wantedUnit),
			Check: `systemctl is-active sv-a; test -L /etc/systemd/system/multi-user.target.wants/sv-a.service`,
			Drifts: []string{
				"systemctl stop sv-a", "systemctl disable sv-a; systemctl enable --runtime sv-a",
				"rm /etc/systemd/system/multi-user.target.wants/sv-a.service",
			},
		},
		"an instance": {
			Site:  `service "sv-t@one" { action = ["enable", "start"] }`,
			Setup: vendorUnit("sv-t@", wantedUnit),
			Check: "systemctl is-active sv-t@one; systemctl is-enabled sv-t@one",
		},
		"an alias that disabling removes": {
			Site:  `service "sv-nick" { action = ["disable", "stop"] }`,
			Setup: vendorUnit("sv-a", wantedUnit+`Alias=sv-nick.service\n`) + "systemctl enable --now sv-a",
			Check: `test "$(systemctl is-active sv-a) $(systemctl is-enabled sv-a)" = "inactive disabled"`,
		},
		"disable and mask take one run, static units too": {
			Site: `service "sv-a" { action = ["stop", "disable", "mask"] }
				service "sv-static" { action = ["disable", "mask"] }`,
			Setup: vendorUnit("sv-a", wantedUnit) + vendorUnit("sv-static", sleeperUnit) + "systemctl enable --now sv-a; systemctl enable --runtime sv-a",
			Check: `test "$(systemctl is-enabled sv-a sv-static | xargs)" = "masked masked"
				test -z "$(find /etc/systemd /run/systemd -path '*.wants/sv-a.service')"`,
			Drifts: []string{"systemctl unmask sv-static"},
		},
		"unmask, enable and start": {
			Site:  `service "sv-a" { action = ["unmask", "enable", "start"] }`,
			Setup: vendorUnit("sv-a", wantedUnit) + "systemctl mask sv-a; systemctl mask --runtime sv-a",
			Check: "systemctl is-enabled sv-a; systemctl is-active sv-a",
		},
		"an init script": {
			Site: `service "sv-old" { action = "enable" }`,
			Setup: `printf '#!/bin/sh\n### BEGIN INIT INFO\n# Provides: sv-old\n# Default-Start: 2 3 4 5\n# Default-Stop: 0 1 6\n### END INIT INFO\n' >/etc/init.d/sv-old
				chmod +x /etc/init.d/sv-old`,
			Check:  "systemctl is-enabled sv-old",
			Drifts: []string{"systemctl disable sv-old"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			unitSite(t, "")
			c.Watch = []string{"/etc/systemd"}
			resourcetest.Run(t, resources.Builtin(), c)
		})
	}
}

func TestServiceStatesThatCannotChange(t *testing.T) {
	s := unitSite(t, `service "each" {
		for_each = ["sv-static", "sv-indirect", "sv-masked"]
		name     = each.value
		action   = ["enable", "disable", "reload", "stop"]
	}
	service "sv-absent" { action = ["stop", "disable", "reload", "unmask"] }
	service "sv-skipped" { action = "start" }`)
	s.Sh(vendorUnit("sv-static", sleeperUnit) + vendorUnit("sv-indirect", sleeperUnit+`[Install]\nAlso=sv-static.service\n`) +
		vendorUnit("sv-skipped", `[Unit]\nConditionPathExists=/nowhere\n`+sleeperUnit) + vendorUnit("sv-masked", wantedUnit) + "systemctl mask sv-masked")
	s.Apply().Unchanged().Says("sv-masked.service is masked, so it is not enabled")

	for site, want := range map[string]string{
		`service "sv-masked" { action = "start" }`: "sv-masked.service is masked",
		`service "sv-absent" { action = "start" }`: "the unit sv-absent.service does not exist",
	} {
		s.Write("site.hcl", site)
		s.WhyRun().Fails(want)
		s.Apply().Fails(want)
	}
}

func TestServiceMustStayUp(t *testing.T) {
	const dies = `/bin/sh -c "echo last words; exit 3"\n`
	s := unitSite(t, "")
	for i, tc := range []struct{ unit, actions, failure string }{
		{`ExecStart=` + dies, `"start"`, "last words"},
		{`Restart=always\nExecStart=` + dies, `"start"`, "last words"},
		{`Type=notify\nExecStart=` + dies, `"restart"`, "last words"},
		{`ExecStart=/bin/true\n`, `"start"`, "did not stay up"},
		{`ExecStart=/bin/sh -c "echo last words; exec sleep 1000"\nExecReload=/bin/kill -HUP $MAINPID\n`, `["restart", "reload"]`, "`systemctl reload"},
		{`Type=oneshot\nExecStart=/bin/true\n`, `"start"`, ""},
		{`ExecCondition=/bin/false\nExecStart=/bin/sleep 1000\n`, `"start"`, ""},
	} {
		name := fmt.Sprint("sv-", i)
		s.Sh(vendorUnit(name, `[Service]\n`+tc.unit))
		s.Write("site.hcl", fmt.Sprintf(`service %q { action = %s }`, name, tc.actions))
		if tc.failure == "" {
			s.Apply().OK()
		} else {
			s.Apply().Fails(tc.failure)
		}
	}

	// The one that was restarted until it hit its start limit comes up once mended.
	s.Sh(vendorUnit("sv-1", sleeperUnit))
	s.Write("site.hcl", `service "sv-1" { action = "start" }`)
	s.Apply().OK()
}

func TestServiceRestartSeesNewDropIn(t *testing.T) {
	s := unitSite(t, `directory "/etc/systemd/system/sv-a.service.d" {}
	file "/etc/systemd/system/sv-a.service.d/nice.conf" {
		content = "[Service]\nNice=7\n"
		notifies "restart" { resource = "service[sv-a]" }
	}
	service "sv-a" {}`)
	s.Sh(vendorUnit("sv-a", sleeperUnit) + "systemctl start sv-a")
	s.WhyRun().Says("read its unit files again")
	s.Apply().OK()
	s.Sh(`test "$(ps -o ni= -p "$(systemctl show -P MainPID sv-a)")" -eq 7`)
}

func TestServiceWhyRunOnCleanMachine(t *testing.T) {
	s := unitSite(t, `execute "true" {}
	service "sv-packaged" { action = ["enable", "start", "reload"] }`)
	r := s.WhyRun().Says("its package may enable and start it")
	wantUpdates(t, r, "execute[true] run", "service[sv-packaged] enable", "service[sv-packaged] start", "service[sv-packaged] reload")
	for _, action := range r.Actions[1:] {
		if action.Unknown == "" {
			t.Errorf("why-run is sure of %s, which depends on the package", action.Name)
		}
	}
}

func TestServiceRestartOfOwnUnitWaitsForExit(t *testing.T) {
	const inUnit = "CONVERGE_TEST_IN_UNIT"
	if os.Getenv(inUnit) != "" {
		s := containerSite(t, `service "sv-agent" { action = ["stop", "start"] }
			execute "sleep 1.5" {}`, ":")
		s.Apply().OK().Says("once converge, which runs in it, has exited")
		return
	}
	s := unitSite(t, "")
	s.Write("agent", fmt.Sprintf(`echo started >>$DIR/log
		if mkdir $DIR/once; then CONVERGE_TEST_CONTAINER=1 %s=1 %s -test.run='^%s$' >>$DIR/log; fi
		exec sleep 1000`, inUnit, os.Args[0], t.Name()))
	s.Sh(vendorUnit("sv-agent", `[Service]\nExecStart=/bin/sh `+s.Path("agent")+`\n`) + `systemctl start sv-agent
		for i in $(seq 200); do [ "$(grep -c started log)" = 2 ] && break; sleep 0.1; done`)
	lines := strings.Fields(s.Sh("grep -v ^coverage log"))
	if diff := cmp.Diff([]string{"started", "PASS", "started"}, lines); diff != "" {
		t.Errorf("the unit's log (-want +got):\n%s", diff)
	}
}

func TestNoChangeRunOfServicesAndUsersStartsOneProcess(t *testing.T) {
	s := unitSite(t, `service "each" {
		for_each = range(50)
		name     = "sv-t@${each.value}"
		action   = ["enable", "stop"]
	}
	user "each" {
		for_each = ["root", "daemon", "bin"]
		name     = each.value
		inactive = -1
	}
	user "sv-gone" { action = "remove" }`)
	s.Sh(vendorUnit("sv-t@", wantedUnit) + `systemctl enable $(seq -f sv-t@%g 0 49); mkdir bin
		for tool in systemctl getent id; do
			printf '#!/bin/sh\necho %s >>%s/calls\nexec /usr/bin/%s "$@"\n' $tool "$DIR" $tool >bin/$tool; chmod +x bin/$tool
		done`)
	t.Setenv("PATH", s.Path("bin")+":"+os.Getenv("PATH"))
	s.Apply().Unchanged()
	if diff := cmp.Diff("systemctl\n", s.Read("calls")); diff != "" {
		t.Errorf("processes (-want +got):\n%s", diff)
	}
}
