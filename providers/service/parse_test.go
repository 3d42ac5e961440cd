package service

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseName(t *testing.T) {
	for text, want := range map[string]Name{
		"nginx": "nginx.service", "php8.2-fpm": "php8.2-fpm.service", "a.timer": "a.timer",
		"getty@tty1": "getty@tty1.service", "getty@": "getty@.service", `a\x2db.mount`: `a\x2db.mount`,
		"": "", "--all": "", "ng*": "", "a?": "", "[a]": "", "a b": "", "../a": "", "a\n": "", "@a": "", "a@b.mount": "",
		strings.Repeat("a", 250): "",
	} {
		if got, err := ParseName(text); got != want || (err == nil) != (want != "") {
			t.Errorf("ParseName(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParseName(f *testing.F) {
	for _, seed := range []string{"nginx", "a@.timer", "-x", "a*", `a\x2d@b@c`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, err := ParseName(text)
		if err != nil {
			return
		}
		if again, _ := ParseName(string(name)); again != name || name[0] == '-' || strings.ContainsAny(string(name), "*?[/ \n$%") {
			t.Errorf("%q was accepted as %q", text, name)
		}
	})
}

func FuzzParseShow(f *testing.F) {
	f.Add(recording(f))
	f.Add("Id=a\nDropInPaths=\"\\")
	f.Fuzz(func(t *testing.T, output string) {
		for _, r := range parseShow(output) {
			if r.id == "" || slices.Contains(r.dropIns, "") {
				t.Errorf("an empty name in %+v", r)
			}
		}
	})
}

func TestRender(t *testing.T) {
	for _, tc := range []struct {
		sections Sections
		want     string
	}{
		{
			Sections{"Install": {"WantedBy": {"a"}}, "Service": {"ExecStart": {"", `b\\`}}, "Unit": {"After": {"c"}}},
			"[Unit]\nAfter=c\n\n[Service]\nExecStart=\nExecStart=b\\\\\n\n[Install]\nWantedBy=a\n",
		},
		{Sections{"Unit": {"A": {"b\nC=d"}}}, "Unit.A holds a line break; for several values, give a list"},
		{Sections{"Unit": {"A": {`b\`}}}, "Unit.A ends in a backslash, which would join the next line to it"},
		{Sections{"Unit": {"A=b\nC": {"d"}}}, `"A=b\nC" cannot name a setting`},
		{Sections{"Unit]\n[X": {}}, `"Unit]\n[X" cannot name a section`},
	} {
		got, err := tc.sections.Render()
		if err != nil {
			got = err.Error()
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

// FuzzRender checks that no value adds a setting or hides the next one.
func FuzzRender(f *testing.F) {
	for _, seed := range []string{"x", "x\nEvil=1", `x\`, `x\ `, "x\rEvil=1", "# x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		addKeys(map[string]bool{}, value)
		text, err := Sections{"Service": {"A": {"a" + value}, "B": {"b"}}}.Render()
		if err != nil {
			return
		}
		keys := map[string]bool{}
		addKeys(keys, text)
		if diff := cmp.Diff([]string{"A", "B"}, slices.Sorted(maps.Keys(keys))); diff != "" {
			t.Errorf("keys of %q (-want +got):\n%s", text, diff)
		}
	})
}

func TestFaults(t *testing.T) {
	const (
		unknownKey = "/tmp/v/a.service:7: Unknown key 'Foo' in section [Service], ignoring."
		noStart    = "a.service: Service has no ExecStart=, ExecStop=, or SuccessAction=. Refusing."
		refused    = "Unit a.service has a bad unit file setting."
		blameless  = "/tmp/v/a.service:11: Standard output type syslog is obsolete, automatically updating to journal.\n" +
			"/lib/systemd/system/b.service:7: Unknown key 'Foo' in section [Service], ignoring.\n"
		later = "a.service: Failed to create a.service/start: Unit nope.service not found.\n" +
			"a.service: Command /opt/none is not executable: No such file or directory\n"
	)
	for output, want := range map[string][]string{
		blameless + later:        {},
		blameless + unknownKey:   {unknownKey},
		noStart + "\n" + refused: {noStart, refused},
	} {
		if diff := cmp.Diff(want, faultsOf("a.service", "/tmp/v/a.service", output)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}
