//go:build system

package resources_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

// packageTools is the shell functions of the package tests.
const packageTools = `
export LC_ALL=C DEBIAN_FRONTEND=noninteractive
# deb NAME VERSION [FIELD...] builds a package into the current folder. It has a
# configuration file, and the postinst in $POSTINST.
deb() {
	local name=$1 version=$2 root=$(mktemp -d) file=$1_$2.deb; shift 2
	chmod 755 $root; mkdir $root/DEBIAN $root/etc
	printf '%s\n' "Package: $name" "Version: $version" 'Architecture: all' 'Maintainer: test' 'Description: test' "$@" >$root/DEBIAN/control
	echo $version >$root/etc/$name; echo /etc/$name >$root/DEBIAN/conffiles
	printf '#!/bin/sh\n%s\n' "${POSTINST:-}" >$root/DEBIAN/postinst; chmod 755 $root/DEBIAN/postinst
	[[ -z ${TEMPLATES:-} ]] || echo "$TEMPLATES" >$root/DEBIAN/templates
	dpkg-deb -Zgzip --build $root $file >/dev/null
	{ cat $root/DEBIAN/control; printf '%s\n' "Filename: ./$file" "Size: $(stat -c%s $file)" "SHA256: $(sha256sum <$file | cut -c-64)" ''; } >>Packages
	rm -r $root
}
# debs prints the state of the test packages.
debs() { dpkg-query -Wf '${Package} ${Version} ${db:Status-Abbrev}\n' 'pkt-*' 2>/dev/null | awk '$NF != "un" { $1 = $1; print }' | paste -sd,; }
rpms() { rpm -qa --qf '%{NAME} %{VERSION}\n' 'pkt-*' | sort | paste -sd,; }
forget_index() { rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/lib/apt/periodic/*; }
need() { dpkg -s "$@" &>/dev/null || { apt-get -qq update && apt-get -qq install --no-install-recommends "$@"; } >/dev/null; }
`

func packageShell(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.Command("bash", "-e", "-c", packageTools+script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// aptTestRepository publishes the packages that script builds, with a fresh index.
func aptTestRepository(t *testing.T, script string) {
	t.Helper()
	resourcetest.InContainer(t)
	t.Cleanup(func() {
		packageShell(t, `dpkg-query -Wf '${Package}\n' 'pkt-*' | xargs -r dpkg --purge --force-all
			rm -rf /srv/pkt /etc/apt/sources.list.d/pkt* /etc/apt/keyrings/pkt*; apt-get -qq update`)
	})
	packageShell(t, "mkdir /srv/pkt; cd /srv/pkt; touch Packages\n"+script+`
		echo 'deb [trusted=yes] file:/srv/pkt ./' >/etc/apt/sources.list.d/pkt.list; apt-get -qq update`)
}

// packageStep is a why-run, a real run and, if that succeeds, one more that must
// change nothing.
type packageStep struct {
	name string
	// before is a script that runs first.
	before string
	site   string
	// plans is in the output of why-run, and shows in that of the real run.
	plans, shows string
	// fails is in the error of the real run.
	fails string
	// updated is how many actions change something.
	updated int
	// probe is a script whose output afterwards is want.
	probe, want string
	// repeats marks a site that changes something in every run, and unpredictable
	// one that why-run cannot follow.
	repeats, unpredictable bool
}

// packageState is where package managers and repositories keep their files.
func packageState() []string {
	return []string{"/etc", "/var/lib/apt", "/var/lib/dpkg", "/var/cache", "/var/log/apt", "/var/log/dpkg.log", "/var/log/dnf.log"}
}

func runPackageSteps(t *testing.T, files resourcetest.Files, steps []packageStep) {
	t.Helper()
	site := resourcetest.NewSite(t, resources.Builtin(), files)
	for _, step := range steps {
		if !t.Run(step.name, func(t *testing.T) { step.run(t, site) }) {
			t.FailNow() // Each builds on the last.
		}
	}
}

func (step packageStep) run(t *testing.T, site *resourcetest.Site) {
	packageShell(t, step.before)
	site.Write("site.hcl", step.site)
	before := resourcetest.Snapshot(t, packageState()...)
	planned := site.WhyRun()
	if diff := cmp.Diff(before, resourcetest.Snapshot(t, packageState()...)); diff != "" {
		t.Errorf("why-run wrote:\n%s", diff)
	}
	applied := site.Apply()
	if !strings.Contains(planned.Text(), step.plans) {
		t.Errorf("why-run lacks %q:\n%s", step.plans, planned.Text())
	}
	if !strings.Contains(applied.Text(), step.shows+step.fails) || (applied.Err != nil) != (step.fails != "") {
		t.Fatalf("want %q in a run that fails only with %q:\n%s", step.shows, step.fails, applied.Text())
	}
	if diff := cmp.Diff(step.want, packageShell(t, step.probe)); diff != "" {
		t.Errorf("%s (-want +got):\n%s\n%s", step.probe, diff, applied.Text())
	}
	if applied.Err != nil {
		return
	}
	if len(applied.Updates()) != step.updated || !step.unpredictable && (planned.Err != nil || resourcetest.Mispredicted(planned, applied) != "") {
		t.Errorf("want %d updates from both.\nwhy-run:\n%s\nthe run:\n%s", step.updated, planned.Text(), applied.Text())
	}
	if !step.repeats {
		if again := site.Apply(); again.Err != nil || again.Changed() {
			t.Errorf("a second run is not clean:\n%s", again.Text())
		}
	}
}
