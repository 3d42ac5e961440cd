package account

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	keyData = "AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	bareKey = "ssh-ed25519 " + keyData
)

func TestKeyIn(t *testing.T) {
	key := Key{Options: "restrict", Type: "ssh-ed25519", Data: keyData}
	for line, want := range map[string]string{
		"  restrict\t" + bareKey + "  me ":         "  restrict\t" + bareKey + "  me ",
		bareKey + " me":                            "restrict " + bareKey + " me",
		`command="a \" b",no-pty ` + bareKey:       "restrict " + bareKey,
		"# " + bareKey:                             "",
		`command="echo ` + bareKey + `" ssh-rsa x`: "",
		"ssh-rsa " + keyData:                       "",
	} {
		if got, found := key.In(line); got != want || found != (want != "") {
			t.Errorf("In(%q) = %q, %v; want %q", line, got, found, want)
		}
	}
}

func FuzzKey(f *testing.F) {
	f.Add(`from="a b" `+bareKey+" c", `command=echo "a" \"b`)
	f.Add("#", `from="a",command="b"`)
	f.Add(bareKey, `command=x\`)
	f.Fuzz(func(t *testing.T, line, option string) {
		if key, err := ParseKey(line); err == nil && !strings.Contains(line, key.Data) {
			t.Errorf("%q does not hold %+v", line, key)
		}
		options, err := JoinKeyOptions([]string{option, "no-pty"})
		if err != nil {
			return
		}
		want := Key{options, "ssh-ed25519", keyData, "me"}
		if got, err := ParseKey(want.String()); err != nil || got != want {
			t.Errorf("%q reads back as %+v, %v", want, got, err)
		}
	})
}

func TestSudoers(t *testing.T) {
	text, err := Sudoers{
		Users: []string{"ann", "ALL", "%x", "a\nb"}, Groups: []string{"%adm", "domain users"},
		Host: "ALL", RunAs: "ALL:ALL", Commands: []string{"LOOK", `/bin/echo #1 \#2`}, NoPasswd: true,
		Aliases: []CommandAlias{{"look", []string{"/bin/ls", "/bin/cat"}}}, Defaults: []string{"!requiretty"}, KeepEnv: []string{"LC_*"},
	}.Render()
	const who = `ann,\x41LL,\x25x,a\x0ab,%adm,%domain\x20users`
	want := "Cmnd_Alias LOOK = /bin/ls, /bin/cat\nDefaults env_keep += \"LC_*\"\nDefaults:" + who + " !requiretty\n" +
		who + " ALL=(ALL:ALL) NOPASSWD:LOOK\n" + who + ` ALL=(ALL:ALL) NOPASSWD:/bin/echo \#1 \#2` + "\n"
	if diff := cmp.Diff(want, text); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func FuzzSudoers(f *testing.F) {
	f.Add("a\nb ALL=ALL", "/bin/ls")
	f.Add("!root", "/bin/ls \\")
	oneRule := regexp.MustCompile(`^[a-z_\\][\w\\.-]* ALL=\(ALL\) .*\n$`)
	f.Fuzz(func(t *testing.T, name, command string) {
		text, err := Sudoers{Users: []string{name}, Host: "ALL", RunAs: "ALL", Commands: []string{command}}.Render()
		if err == nil && !oneRule.MatchString(text) {
			t.Errorf("%q is not one rule for one name", text)
		}
	})
}
