package git

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseRepository(t *testing.T) {
	for address, want := range map[string]Repository{
		"git@host:app.git":            {address: "git@host:app.git"},
		"ssh://git@host/app":          {address: "ssh://git@host/app"},
		"https://host/a@b":            {address: "https://host/a@b"},
		"https://u:p%2Fw@host:8/app":  {"https://host:8/app", "https://host:8", "u", "p/w"},
		"https://token@host/app":      {"https://host/app", "https://host", "token", ""},
		"":                            {},
		"--upload-pack=x":             {},
		"app\nurl = other":            {},
		"https://u:p/w@host/app":      {},
		"https://u:p%0Ahost=x@host/a": {},
		"ssh://u:p@host/app":          {},
	} {
		got, err := ParseRepository(address)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(Repository{})); diff != "" || (err != nil) != (want == Repository{}) {
			t.Errorf("%q: %v\n%s", address, err, diff)
		}
	}
}

func TestCheckName(t *testing.T) {
	for _, name := range []string{"HEAD", "main", "release/1.4", "v1.0+b", "refs/pull/1/head", "größe"} {
		if err := CheckName(name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", "-b", "+a", "a:b", "a*", "a b", "a..b", "HEAD~1", "a@{1}", "a/", "/a", ".a", "a.lock", "a\n"} {
		if CheckName(name) == nil {
			t.Errorf("%q is accepted", name)
		}
	}
}

func FuzzParseRepository(f *testing.F) {
	for _, seed := range []string{"git@host:a", "https://u:p@host/a", "HTTP://u@[::1]:8", "-x", "a://@"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		r, err := ParseRepository(address)
		if err != nil {
			return
		}
		if again, err := ParseRepository(r.address); err != nil || again.site != "" {
			t.Errorf("%q becomes %q, which is unsafe or has credentials: %v", address, r, err)
		}
	})
}

func FuzzPick(f *testing.F) {
	a, b := strings.Repeat("a", 40), strings.Repeat("b", 40)
	f.Add(a+"\trefs/tags/v\n"+b+"\trefs/tags/v^{}\n", "refs/tags/v")
	f.Add("--help\tHEAD", "HEAD")
	f.Fuzz(func(t *testing.T, listing, ref string) {
		if target, found := pick(listing, []string{ref}); found != isCommit(target.Commit) {
			t.Errorf("got %v, %v", target, found)
		}
	})
}
