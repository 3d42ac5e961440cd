//go:build system

package resources_test

import (
	"fmt"
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

func runPackageCases(t *testing.T, cases []resourcetest.Case) {
	t.Helper()
	for i, c := range cases {
		c.Watch = packageState()
		t.Run(fmt.Sprint(i), func(t *testing.T) { resourcetest.Run(t, resources.Builtin(), c) })
	}
}

func TestAptTypesPassTheSuite(t *testing.T) {
	url, key := signedAptRepository(t)
	packageShell(t, "cd /srv/pkt\n"+aptTestPackages+"apt-get -qq update")
	const state = `test "$(dpkg-query -Wf '${Version} ${db:Status-Abbrev}' %s)" = '%s '`
	runPackageCases(t, []resourcetest.Case{{
		Site:   "package \"pkt-app\" {\nversion = \"2.0\"\naction = [\"install\", \"lock\"]\n}",
		Check:  fmt.Sprintf(state, "pkt-app", "2.0 hi"),
		Drifts: []string{"apt-mark unhold pkt-app", "dpkg -i /srv/pkt/pkt-app_3.0.deb; apt-mark hold pkt-app", "dpkg --force-hold -r pkt-app"},
	}, {
		Site:   `apt_package "pkt-c++" { action = "purge" }`,
		Setup:  "dpkg -i /srv/pkt/pkt-c++_1.0.deb",
		Check:  "test ! -e /etc/pkt-c++",
		Drifts: []string{"dpkg -i /srv/pkt/pkt-c++_1.0.deb; dpkg -r pkt-c++"},
	}, {
		Site:   `dpkg_package "/srv/pkt/pkt-exim_1.deb" {}`,
		Check:  fmt.Sprintf(state, "pkt-exim", "1 ii"),
		Drifts: []string{"dpkg -r pkt-exim", "dpkg --unpack /srv/pkt/pkt-exim_1.deb"},
	}, {
		Site:   `apt_update "daily" {}`,
		Setup:  "rm -f /var/lib/apt/lists/*Packages*",
		Check:  "ls /var/lib/apt/lists/*Packages*",
		Drifts: []string{"rm /var/lib/apt/lists/*Packages*"},
	}, {
		Site:   fmt.Sprintf("apt_repository \"pkt-signed\" {\nuri = %q\ndistribution = \"./\"\nkey = \"key.asc\"\n}", url),
		Files:  resourcetest.Files{"files/key.asc": key.armoured},
		Check:  "apt-cache show pkt-signed; test -s /etc/apt/keyrings/pkt-signed.gpg",
		Drifts: []string{"rm /etc/apt/sources.list.d/pkt-signed.list; apt-get update", ": >/etc/apt/keyrings/pkt-signed.gpg"},
	}})
}

func TestDnfTypesPassTheSuite(t *testing.T) {
	dnfTestRepository(t)
	runPackageCases(t, []resourcetest.Case{{
		Site:   dnfTestSite,
		Check:  "grep -x enabled=1 /etc/yum.repos.d/pkt.repo",
		Drifts: []string{"sed -i s/enabled=1/enabled=0/ /etc/yum.repos.d/pkt.repo"},
	}, {
		Site:   `dnf_package "pkt-app" { version = "1.0" }`,
		Check:  "rpm -q pkt-app-1.0",
		Drifts: []string{"rpm -e pkt-app", "rpm -U /srv/pkt/rpms/noarch/pkt-app-2.0-1.noarch.rpm"},
	}})
}
