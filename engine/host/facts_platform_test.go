package host

import (
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFactsOfDistributions(t *testing.T) {
	// platform, platform_family, platform_version, lsb.id, lsb.codename
	for file, want := range map[string][]factText{
		"debian": {"debian", "debian", "12", "Debian", "bookworm"},
		"ubuntu": {"ubuntu", "debian", "24.04", "Ubuntu", "noble"},
		"rhel":   {"redhat", "rhel", "9.9", "Rhel", "Plow"},
		"rocky":  {"rocky", "rhel", "9.9", "Rocky", "Blue Onyx"},
		"fedora": {"fedora", "fedora", "41", "Fedora", ""},
		"amazon": {"amazon", "amazon", "2023", "Amzn", ""},
		"sles":   {"suse", "suse", "15.7", "SLES", ""},
		"alpine": {"alpine", "alpine", "3.21.4", "Alpine", ""},
		"arch":   {"arch", "arch", "6.9.1", "Arch", ""},
	} {
		text, err := os.ReadFile("testdata/os-release/" + file)
		if err != nil {
			t.Fatal(err)
		}
		p := madeUpMachine(factFiles{"etc/os-release": string(text)}).platform()
		if diff := cmp.Diff(want, []factText{p.name, p.family, p.version, p.lsb.ID, p.lsb.Codename}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
	}
}

func TestFactsOfUnusualPlatforms(t *testing.T) {
	for _, test := range []struct {
		files                 factFiles
		name, family, version string
	}{
		{factFiles{"etc/os-release": "ID=debian", "etc/debian_version": "trixie/sid\n"}, "debian", "debian", "trixie/sid"},
		{factFiles{"etc/os-release": "ID=centos\nVERSION_ID=7", "etc/redhat-release": "CentOS Linux release 7.9.2009 (Core)"}, "centos", "rhel", "7.9.2009"},
		{factFiles{"etc/os-release": "ID=ol\nID_LIKE=fedora\nVERSION_ID=9.4"}, "oracle", "rhel", "9.4"},
		{factFiles{"usr/lib/os-release": "ID='linuxmint'\r\nID_LIKE='ubuntu debian'\r\nVERSION_ID=22"}, "linuxmint", "debian", "22"},
		{factFiles{"etc/os-release": "#ID=debian\nID=nixos\nNAME=\"\nVERSION_ID=24.11"}, "nixos", "nixos", "24.11"},
		{factFiles{"etc/os-release": "NAME=Homemade"}, "linux", "linux", "6.9.1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			checkFacts(t, madeUpMachine(test.files),
				fmt.Sprintf(`{"platform": %q, "platform_family": %q, "platform_version": %q}`, test.name, test.family, test.version))
		})
	}
}

func TestFactsOfOSRelease(t *testing.T) {
	checkFacts(t, madeUpMachine(factFiles{"etc/os-release": "ID=x\nVERSION_ID=1\n" + `PRETTY_NAME="The \"X\" a=\$b"`}), `{
		"lsb": {"id": "X", "release": "1", "codename": null, "description": "The \"X\" a=$b"},
		"os_release": {"id": "x", "id_like": [], "name": null, "pretty_name": "The \"X\" a=$b", "version": null, "version_id": "1",
			"version_codename": null, "ubuntu_codename": null, "variant": null, "variant_id": null, "build_id": null,
			"platform_id": null, "cpe_name": null}}`)
}

func TestFactsOfMacOS(t *testing.T) {
	s := madeUpMachine(factFiles{"System/Library/CoreServices/SystemVersion.plist": "<key>ProductVersion</key>\n\t<string>15.3</string>"})
	s.os = "darwin"
	checkFacts(t, s, `{"platform": "mac_os_x", "platform_family": "mac_os_x", "platform_version": "15.3", "os": "darwin",
		"lsb": null, "os_release": null, "memory": null, "filesystem": null, "virtualization": null, "init_package": null}`)
}
