package account

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/host"
)

// The lines are from Debian 12, with names that no machine has.
const (
	shadowFile = "t-ann:$6$old:20820:0:99999:7:::\nt-locked:!$6$old:20820:0:99999:7:3:47118:\nt-new:!:20820:0:99999:7:::\n"
	loginDefs  = "# UMASK is the default\nUMASK\t\t022\n#HOME_MODE\t0700\nUSERGROUPS_ENAB yes\n"
)

// newDatabase returns a machine whose accounts exist only as predictions.
func newDatabase(t *testing.T) (ShadowUtils, *host.Host) {
	t.Helper()
	root := t.TempDir()
	for path, text := range map[string]string{"/etc/shadow": shadowFile, "/etc/login.defs": loginDefs, "/etc/default/useradd": "SHELL=/bin/sh\nHOME=" + root} {
		if err := os.MkdirAll(filepath.Dir(root+path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root+path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	h := host.New(root, root)
	for i, name := range []string{"t-ann", "t-locked", "t-new"} {
		h.Predict(assumeUser(host.User{Name: name, UID: 70000 + i, GID: 70000, Home: "/nowhere", Shell: "/bin/sh"})...)
	}
	h.Predict(assumeGroup(host.Group{Name: "t-team", GID: 70000, Members: []string{"a", "b"}})...)
	return ShadowUtils{root}, h
}

// checkSettles compares the commands of plan, and has it plan nothing once
// their effects are predicted.
func checkSettles(t *testing.T, h *host.Host, want string, plan func() ([]Change, error)) {
	t.Helper()
	for _, want := range []string{want, ""} {
		changes, err := plan()
		if err != nil {
			t.Fatal(err)
		}
		var commands []string
		for _, change := range changes {
			commands = append(commands, strings.TrimSpace(strings.Join(change.Command.Args, " ")+" "+change.Command.Input))
			h.Predict(change.Effects...)
		}
		if diff := cmp.Diff(want, strings.Join(commands, "; ")); diff != "" {
			t.Errorf("commands (-want +got):\n%s", diff)
		}
	}
}

func TestSetUser(t *testing.T) {
	for _, tc := range []struct {
		user User
		want string
	}{
		{User{Name: "t-ann", Shell: new("/bin/sh"), Password: new("$6$old"), System: true}, ""},
		{User{Name: "t-ann", Shell: new("/bin/sh"), Comment: new("-x")}, "usermod --comment -x -- t-ann"},
		{User{Name: "t-ann", UID: new(70001), NonUnique: true}, "usermod --uid 70001 --non-unique -- t-ann"},
		{User{Name: "t-locked", Password: new("$6$old"), Expires: new(47118), Inactive: new(3)}, ""},
		{User{Name: "t-locked", Password: new("$6$new"), Expires: new(Never)}, "usermod --expiredate  -- t-locked; chpasswd --encrypted t-locked:!$6$new"},
		{User{Name: "t-new", Password: new("$6$new")}, "chpasswd --encrypted t-new:$6$new"},
		{
			User{Name: "t-absent", GID: new(70000), Group: "t-team", System: true, Password: new("*"), Expires: new(47118)},
			"useradd --gid t-team --expiredate 2099-01-02 --system --no-create-home -- t-absent; chpasswd --encrypted t-absent:*",
		},
	} {
		db, h := newDatabase(t)
		checkSettles(t, h, tc.want, func() ([]Change, error) { return db.SetUser(t.Context(), h.Reader(), tc.user) })
	}
}

func TestNewUserIsPredicted(t *testing.T) {
	db, h := newDatabase(t)
	user := User{Name: "t-absent", ManageHome: true}
	checkSettles(t, h, "useradd --create-home -- t-absent", func() ([]Change, error) { return db.SetUser(t.Context(), h.Reader(), user) })
	id := host.PlaceholderID("t-absent")
	home, _ := h.Reader().Stat(db.root + "/t-absent")
	group, _ := h.Reader().Group(t.Context(), "t-absent")
	if diff := cmp.Diff([]any{host.Directory, host.Perm(0o755), id, id}, []any{home.Kind, home.Perm, home.UID, group.GID}); diff != "" {
		t.Errorf("its home and group (-want +got):\n%s", diff)
	}
	checkSettles(t, h, "userdel --remove -- t-absent", func() ([]Change, error) { return db.RemoveUser(t.Context(), h.Reader(), user) })
}

func TestSetLock(t *testing.T) {
	for _, tc := range []struct {
		name   Name
		locked bool
		want   string
	}{
		{"t-ann", true, "usermod --lock -- t-ann"}, {"t-ann", false, ""},
		{"t-locked", true, ""}, {"t-locked", false, "usermod --unlock -- t-locked"}, {"t-new", false, ""},
	} {
		db, h := newDatabase(t)
		checkSettles(t, h, tc.want, func() ([]Change, error) { return db.SetLock(h.Reader(), tc.name, tc.locked) })
	}
}

func TestSetGroup(t *testing.T) {
	for _, tc := range []struct {
		group Group
		want  string
	}{
		{Group{Name: "t-team"}, ""},
		{Group{Name: "t-team", Members: []string{"b", "a", "a"}}, ""},
		{Group{Name: "t-team", Members: []string{"b", "c"}}, "gpasswd --delete a -- t-team; gpasswd --add c -- t-team"},
		{Group{Name: "t-team", Members: []string{"c"}, Excluded: []string{"b", "z"}, Append: true}, "gpasswd --delete b -- t-team; gpasswd --add c -- t-team"},
		{Group{Name: "t-team", GID: new(70009)}, "groupmod --gid 70009 -- t-team"},
		{Group{Name: "t-absent", System: true, Members: []string{"a"}}, "groupadd --system -- t-absent; gpasswd --add a -- t-absent"},
	} {
		db, h := newDatabase(t)
		checkSettles(t, h, tc.want, func() ([]Change, error) { return db.SetGroup(t.Context(), h.Reader(), tc.group) })
	}
}

func FuzzAccountFiles(f *testing.F) {
	f.Add([]byte(shadowFile))
	f.Add([]byte(loginDefs))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := parseShadow(data)
		for name, entry := range entries {
			if !strings.Contains(string(data), string(name)+":"+entry.hash+":") {
				t.Errorf("%q is not in the file with %q", name, entry.hash)
			}
		}
		settings, _ := parseSettings(data)
		for key := range settings {
			if key == "" || key[0] == '#' {
				t.Errorf("%q was read as a setting", key)
			}
		}
	})
}
