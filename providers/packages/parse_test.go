package packages

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseStatus(t *testing.T) {
	db, _ := parseStatus([]byte(recorded(t, "status") + recorded(t, "status-stuck") +
		"package: woken\nSTATUS: install ok triggers-pending\nVersion: 1\nArchitecture: amd64\n\nPackage: ahead\nStatus: hold ok not-installed"))
	want := &database{
		manager: "apt", native: "amd64", unfinished: true,
		packages: map[string]Package{
			"ahead":     {Name: "ahead", Held: true},
			"app":       {Name: "app", Version: "1.0", Status: Installed},
			"dpkg":      {Name: "dpkg", Version: "1.21.23", Status: Installed},
			"exim":      {Name: "exim", Version: "1", Status: Installed},
			"gone":      {Name: "gone", Version: "1", Status: ConfigOnly},
			"lib":       {Name: "lib", Version: "1.0", Status: Installed},
			"pinned":    {Name: "pinned", Version: "1", Status: Installed, Held: true},
			"stuck":     {Name: "stuck", Version: "1", Status: Broken},
			"wine:i386": {Name: "wine:i386", Version: "8", Status: Installed},
			"woken":     {Name: "woken", Version: "1", Status: Installed},
		},
		providers: map[string][]string{"mta": {"exim"}, "mailer": {"exim"}, "emulator:i386": {"wine:i386"}},
	}
	if diff := cmp.Diff(want, db, cmp.AllowUnexported(database{})); diff != "" {
		t.Error(diff)
	}
}

func TestReadDeb(t *testing.T) {
	for _, name := range []string{"gzip.deb", "xz.deb", "zstd.deb"} {
		deb := recorded(t, name)
		got, err := readDeb(strings.NewReader(deb))
		if want := (stanza{name: "app", arch: "all", version: "1:2.0-1"}); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		for _, damaged := range []string{"", "<html>Not found</html>", deb[:70], deb[:140]} {
			if _, err := readDeb(strings.NewReader(damaged)); err == nil {
				t.Errorf("%s: %q was accepted", name, damaged)
			}
		}
	}
}

const versionLockTOML = `version = "1.0"

[[packages]]
name = "bash"
comment = "Added by 'versionlock add' command on 2025-01-02 10:00:00"

[[packages.conditions]]
key = "evr"
comparator = "="
value = "5.2.26-3.fc40"

[[packages]]
name = "excluded"

[[packages.conditions]]
key = "evr"
comparator = "!="
value = "1-1"
`

func TestParseVersionLocks(t *testing.T) {
	for text, want := range map[string][]string{
		"\n# Added lock on Sat\nhttpd-tools-0:2.4.57-5.el9.*\n!excluded-0:1-1.*\n0:old-1.0-1.*\n": {"httpd-tools", "old"},
		versionLockTOML: {"bash"},
	} {
		if diff := cmp.Diff(want, parseVersionLocks(text)); diff != "" {
			t.Error(diff)
		}
	}
}

func FuzzParseStatus(f *testing.F) {
	f.Add(recorded(f, "status"))
	f.Add("Package:\nProvides: ,(\n\nPackage: a:b\nProvides: c\nStatus: hold")
	f.Fuzz(func(t *testing.T, text string) {
		db, _ := parseStatus([]byte(text))
		for virtual, providers := range db.providers {
			for _, name := range providers {
				if p, known := db.packages[name]; !known || p.Name != name {
					t.Errorf("%q is provided by %q, which is not a package", virtual, name)
				}
			}
		}
	})
}

func FuzzReadDeb(f *testing.F) {
	for _, name := range []string{"gzip.deb", "xz.deb", "zstd.deb"} {
		f.Add(recorded(f, name))
	}
	f.Fuzz(func(t *testing.T, deb string) {
		if s, err := readDeb(strings.NewReader(deb)); err == nil && s.name == "" {
			t.Error("a package without a name was accepted")
		}
	})
}

func FuzzToolOutput(f *testing.F) {
	for _, name := range []string{"policy", "showpkg-editor", "simulate-install", "simulate-remove", "rpm-list"} {
		f.Add(recorded(f, name))
	}
	f.Add(versionLockTOML)
	f.Add("a:\n     \n *** \nInst a [\ncomparator = \"!=\"\n--\n")
	f.Fuzz(func(t *testing.T, output string) {
		found := append(parseProviders(output), names(parseSimulation(output))...)
		for _, p := range parsePolicies(output) {
			found = append(found, p.versions...)
		}
		for _, word := range found {
			if len(strings.Fields(word)) != 1 {
				t.Errorf("%q is not one word", word)
			}
		}
		locked := parseVersionLocks(output)
		db := parseRPMs(output, locked)
		for key, p := range db.packages {
			if p.Name != key {
				t.Errorf("%q is listed as %q", p.Name, key)
			}
		}
	})
}
