package resources

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/moby/sys/mountinfo"

	"github.com/converge/converge/engine/host"
)

func TestFstabEdits(t *testing.T) {
	entry := fstabEntry{"/dev/b", "/a b", "xfs", "defaults", 0, 0}
	const line = `/dev/b /a\040b xfs defaults 0 0`
	for _, tc := range []struct{ before, enabled, disabled string }{
		{"", line + "\n", ""},
		{"# \xff /a\\040b x", "# \xff /a\\040b x\n" + line + "\n", "# \xff /a\\040b x"},
		{"/dev/b\t/a\\040b/  xfs\r\n", "/dev/b\t/a\\040b/  xfs\r\n", ""},
		{"/dev/a /a\\040b ext4\r\nx /a y\n/dev/b /a\\040b xfs ro\n", line + "\r\nx /a y\n", "/dev/a /a\\040b ext4\r\nx /a y\n"},
	} {
		if diff := cmp.Diff([]string{tc.enabled, tc.disabled}, []string{entry.addTo(tc.before), entry.removeFrom(tc.before)}); diff != "" {
			t.Errorf("%q (-want +got):\n%s", tc.before, diff)
		}
	}
}

func FuzzFstab(f *testing.F) {
	f.Add("a /x b\n# c", "#dev ice", "x\t\\040")
	f.Add("\\777 /x \\", "UUID=1", "x")
	f.Fuzz(func(t *testing.T, fstab, source, point string) {
		entry := fstabEntry{source, filepath.Clean("/" + point), "auto", "defaults", 0, 2}
		if source == "" || oneLine("", source, point) != nil {
			return
		}
		if parsed, ok := parseFstabLine(entry.String()); !ok || parsed != entry {
			t.Errorf("%q reads back as %+v", entry, parsed)
		}
		if once := entry.addTo(fstab); entry.addTo(once) != once {
			t.Errorf("%q does not settle", once)
		}
	})
}

func TestShowsOptions(t *testing.T) {
	const shown = "rw,nosuid,relatime,size=2048k,mode=700"
	for declared, want := range map[string]bool{
		"nosuid": true, "defaults,nosuid,size=2M,mode=0700,nofail,x-systemd.automount": true, "bind": true,
		"defaults": false, "nosuid,ro": false, "nosuid,size=3m": false, "nosuid,noatime": false,
	} {
		if got := showsOptions(shown, fstabEntry{options: declared}); got != want {
			t.Errorf("showsOptions(%q) = %v, want %v", declared, got, want)
		}
	}
}

func TestIsMountOf(t *testing.T) {
	dir := t.TempDir()
	findfs := "#!/bin/sh\ntest \"$1\" = UUID=12 && echo " + dir + "/disk"
	for name, text := range map[string]string{"disk": "", "other": "", "findfs": findfs} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("disk", dir+"/by-id"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	for _, tc := range []struct {
		live, declared, fstype string
		want                   bool
	}{
		{dir + "/disk", dir + "/by-id", "ext4", true}, {dir + "/disk", dir + "/other", "ext4", false},
		{dir + "/disk", "UUID=12", "ext4", true}, {dir + "/disk", "UUID=34", "ext4", false},
		{"nas:/a", "nas:/a/", "nfs", true}, {"nas:/a", "nas:/b", "nfs", false},
		{"none", "tmpfs", "tmpfs", true}, {"tank/a", "tank/b", "zfs", false},
	} {
		got, err := isMountOf(t.Context(), host.New(dir, dir).Reader(), &mountinfo.Info{Source: tc.live, FSType: tc.fstype}, fstabEntry{source: tc.declared, fstype: tc.fstype})
		if err != nil || got != tc.want {
			t.Errorf("%s as %s: got %v, %v", tc.live, tc.declared, got, err)
		}
	}
}

func TestHostsEdits(t *testing.T) {
	for _, tc := range []struct {
		name          hostname
		before, after string
	}{
		{hostname{Name: "web"}, "127.0.0.1 localhost", "127.0.0.1 localhost\n127.0.1.1\tweb\n"},
		{hostname{Name: "web"}, "10.0.0.1   web  db\r\n", "10.0.0.1   web  db\r\n"},
		{hostname{Name: "web.a.b"}, "127.0.1.1 old.x old extra # why\n", "127.0.1.1\tweb.a.b web extra # why\n"},
		{hostname{Name: "web"}, "127.0.0.1 localhost old\n", "127.0.0.1\tlocalhost web\n"},
		{
			hostname{Name: "web", Aliases: []string{"www"}, Address: new("10.0.0.2")},
			"127.0.1.1 web\n10.0.0.1 db www\n::1 web\n", "10.0.0.1\tdb\n::1 web\n10.0.0.2\tweb www\n",
		},
	} {
		if diff := cmp.Diff(tc.after, tc.name.inHosts(tc.before, "old")); diff != "" {
			t.Errorf("%q (-want +got):\n%s", tc.before, diff)
		}
	}
}

func FuzzHosts(f *testing.F) {
	f.Add("127.0.0.1 localhost old\n10.0.0.1 web # c\r\n::1 web")
	f.Add("web\n#\n1.1.1.1 old\n1.1.1.1 web.a")
	f.Fuzz(func(t *testing.T, hosts string) {
		name := hostname{Name: "web", FQDN: "web.a"}
		once := name.inHosts(hosts, "old")
		if twice := name.inHosts(once, "web"); twice != once || !strings.Contains(once, "web.a") {
			t.Errorf("%q became %q and then %q", hosts, once, twice)
		}
	})
}

func TestCronWeekdays(t *testing.T) {
	for given, want := range map[string]cronWeekday{
		"*": "*", "*/2": "*/2", "Monday": "1", "sun": "0", "fri-sun": "5-7", "sun-tue/2, 6": "0-2/2,6",
		"8": "", "-1": "", "5-1": "", "1/2": "", "*/0": "", "": "", "1,": "", "1 2": "", "1\n*": "", "mond": "",
	} {
		var got cronWeekday
		if err := got.Decode(given); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", given, got, err, want)
		}
	}
}

func FuzzCronTime(f *testing.F) {
	for _, seed := range []string{"*/5", "jan-dec/2,3", "12-1", "1\n2"} {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^[0-9*,/-]+$`)
	f.Fuzz(func(t *testing.T, text string) {
		var once, twice cronMonth
		if once.Decode(text) == nil && (twice.Decode(string(once)) != nil || twice != once || !plain.MatchString(string(once))) {
			t.Errorf("%q became %q and then %q", text, once, twice)
		}
	})
}

func TestCronText(t *testing.T) {
	job := cronJob{
		Command: "date +%F '+\\%T' \\\\%\n", Predefined: "@daily", User: "root", Comment: "a\nb",
		MailTo: new(""), Environment: map[string]string{"A": "b c", "Q": `"q"`},
	}
	text, err := job.text()
	want := []string{managedHeader, "# a\n", "# b\n", "A=b c\n", "MAILTO=\"\"\n", "Q='\"q\"'\n", `@daily root date +\%F '+\%T' \\\%` + "\n"}
	if diff := cmp.Diff(want, slices.Collect(strings.Lines(text))); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}
