package service

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// needs lists the verbs that would do something, with ! before one that fails.
func needs(status Status) string {
	var verbs []string
	for _, verb := range []Verb{Start, Stop, Reload, Enable, Disable, Mask, Unmask} {
		if needed, err := status.Needs(verb); err != nil {
			verbs = append(verbs, "!"+string(verb))
		} else if needed {
			verbs = append(verbs, string(verb))
		}
	}
	return strings.Join(verbs, " ")
}

func TestEveryUnitFileState(t *testing.T) {
	m := newMachine(t)
	for unit, want := range map[Name]string{
		"web.service":      "stop reload disable mask",
		"www.service":      "stop reload disable mask",
		"idle.service":     "start enable mask",
		"static.service":   "start mask",
		"indirect.service": "start mask",
		"mnt.mount":        "start mask",
		"legacy.service":   "start enable mask",
		"worker@a.service": "stop reload disable mask",
		"worker@.service":  "!start !stop !reload !enable !disable mask",
		"masked.service":   "!start unmask",
		"briefly.service":  "!start mask unmask",
		"runtime.service":  "start enable disable mask",
		"local.service":    "start enable !mask",
		"failed.service":   "start mask",
		"flapping.service": "start stop mask",
		"absent.service":   "start enable mask",
	} {
		if diff := cmp.Diff(want, needs(m.status(unit))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", unit, diff)
		}
	}
}

func TestFilesAndPredictionsCorrectSystemd(t *testing.T) {
	const newUnit = localDir + "/absent.service"
	for _, tc := range []struct {
		name   string
		unit   Name
		change func(machine)
		needs  string
		stale  bool
	}{
		{"nothing changed", "web.service", func(machine) {}, "stop reload disable mask", false},
		{"new file", "absent.service", func(m machine) { m.write(newUnit, "[Service]\n") }, "start !mask", true},
		{"file over the vendor's", "web.service", func(m machine) { m.write(UnitPath("web.service"), installable) }, "stop reload disable mask", true},
		{"first drop-in", "idle.service", func(m machine) { m.write(DropInPath("idle.service", "a.conf"), "") }, "start enable mask", true},
		{"drop-in that was read", `a\x2db.service`, func(m machine) { m.write(DropInPath(`a\x2db.service`, "y z.conf"), "") }, "start !mask", false},
		{"template that an instance has not read", "worker@.service", func(machine) {}, "!start !stop !reload !enable !disable mask", true},
		{"link removed by hand", "worker@a.service", func(m machine) {
			m.must(os.RemoveAll(m.root + localDir + "/multi-user.target.wants"))
		}, "stop reload enable mask", true},
		{"enabled init script", "legacy.service", func(m machine) { m.link("/etc/rc2.d/S01legacy", "../init.d/legacy") }, "start disable mask", false},
		{"systemd not running", "worker@a.service", func(m machine) { m.must(os.RemoveAll(m.root + "/run")) }, "start disable mask", false},
		{"predicted start", "idle.service", func(m machine) { m.predict(Start, "idle.service") }, "stop reload enable mask", false},
		{"predicted stop of an alias", "web.service", func(m machine) { m.predict(Stop, "www.service") }, "start disable mask", false},
		{"predicted enable", "idle.service", func(m machine) { m.predict(Enable, "idle.service") }, "start disable mask", false},
		{"predicted mask", "idle.service", func(m machine) { m.predict(Mask, "idle.service") }, "!start unmask", false},
		{"predicted unmask", "masked.service", func(m machine) { m.predict(Unmask, "masked.service") }, "start enable mask", false},
		{"predicted file", "absent.service", func(m machine) { m.predictFile(newUnit, installable) }, "start enable !mask", true},
		{"predicted file and reload", "absent.service", func(m machine) {
			m.predictFile(newUnit, installable)
			m.predict(DaemonReload, "absent.service")
		}, "start enable !mask", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := newMachine(t)
			tc.change(m)
			status := m.status(tc.unit)
			if diff := cmp.Diff([]any{tc.needs, tc.stale}, []any{needs(status), status.Stale}); diff != "" {
				t.Errorf("needs and stale (-want +got):\n%s", diff)
			}
		})
	}
}

func TestQueries(t *testing.T) {
	var units []Name
	for i := range 20 {
		units = append(units, Name(fmt.Sprintf("unit%d.service", i)))
	}
	for _, tc := range []struct {
		name    string
		changes func(i int) bool
		want    []int
	}{
		{"no change", func(int) bool { return false }, []int{20}},
		{"one change", func(i int) bool { return i == 3 }, []int{20, 1, 3, 9, 7}},
		{"all change", func(int) bool { return true }, append([]int{20}, slices.Repeat([]int{1}, 19)...)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := newMachine(t, units...)
			for i, unit := range units {
				if m.status(unit); tc.changes(i) {
					m.Expire()
				}
			}
			if diff := cmp.Diff(tc.want, m.queried()); diff != "" {
				t.Errorf("units in each query (-want +got):\n%s", diff)
			}
		})
	}
}

func TestOwnUnit(t *testing.T) {
	for groups, want := range map[string]bool{
		"0::/system.slice/web.service\n":                          true,
		"0::/system.slice/web.service/worker\n":                   true,
		"2:cpu:/\n1:name=systemd:/system.slice/web.service\n":     true,
		"0::/system.slice/web.service2.service\n":                 false,
		"2:cpu:/system.slice/web.service\n0::/user.slice/a.scope": false,
	} {
		m := newMachine(t)
		m.write("/proc/self/cgroup", groups)
		if got := (Request{Verb: Restart, Unit: m.status("web.service")}).Deferred(); got != want {
			t.Errorf("in %q, Deferred() = %v, want %v", groups, got, want)
		}
	}
}

func TestJudge(t *testing.T) {
	up := report{active: "active", serviceType: "simple", invocation: "1"}
	for _, tc := range []struct {
		name string
		last report
		ok   bool
	}{
		{"stays up", up, true},
		{"restarted", report{active: "active", serviceType: "simple", invocation: "2"}, false},
		{"waits for a restart", report{active: "activating", serviceType: "simple", invocation: "1"}, false},
		{"exits 0", report{active: "inactive", serviceType: "simple"}, false},
		{"oneshot", report{active: "inactive", serviceType: "oneshot"}, true},
		{"failed timer", report{active: "failed"}, false},
	} {
		if err := judge(Request{Verb: Start}, up, tc.last); (err == nil) != tc.ok {
			t.Errorf("%s: got %v", tc.name, err)
		}
	}
}
