//go:build system

package resources_test

import (
	"os"
	"strings"
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

const (
	removeTestAccounts = `for u in $(grep -o '^ac-[^:]*' /etc/passwd); do userdel -rf $u; done
		for g in $(grep -o '^ac-[^:]*' /etc/group); do groupdel $g; done
		rm -rf /home/ac-* /etc/sudoers.d/ac-* /etc/cron.d/ac-*`
	systemTestKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
)

// needPackage installs a package from the container's repository for one test.
func needPackage(t *testing.T, name string) {
	t.Helper()
	s := containerSite(t, "", "! test -e installed || SUDO_FORCE_REMOVE=yes apt-get -qq purge "+name)
	s.Sh("dpkg -s " + name + " | grep -q 'ok installed' || { apt-get -qq update; touch installed; apt-get -qq install " + name + "; }")
}

func TestAccountSuite(t *testing.T) {
	for name, c := range map[string]resourcetest.Case{
		"later resources see a planned user": {
			Site: `group "ac-team" { gid = 4400 }
			user "ac-ann" {
				uid         = 4401
				gid         = "ac-team"
				shell       = "/bin/bash"
				home        = "/home/ac-ann"
				comment     = "Ann O'Nymous"
				password    = "$6$salt$hash"
				expire_date = "2099-01-02"
				inactive    = 7
				manage_home = true
			}
			user "ac-bob" { manage_home = true }
			group "ac-bob" { members = "ac-ann" }
			file "/home/ac-bob/note" {
				owner = "ac-bob"
				group = "ac-bob"
			}
			ssh_authorized_key "bob" {
				user = "ac-bob"
				key  = "` + systemTestKey + `"
			}`,
			Check: `grep -x "ac-ann:x:4401:4400:Ann O'Nymous:/home/ac-ann:/bin/bash" /etc/passwd
				grep -x 'ac-ann:$6$salt$hash:.*:7:47118:' /etc/shadow; grep '^ac-bob:.*:ac-ann$' /etc/group
				test "$(stat -c %U:%G:%a /home/ac-bob/.ssh /home/ac-bob/.ssh/* | xargs)" = "ac-bob:ac-bob:700 ac-bob:ac-bob:600"`,
			Drifts: []string{
				"usermod -s /bin/sh -c x -g users -u 4499 -p other -e '' -f -1 ac-ann", "usermod -m -d /home/ac-moved ac-ann",
				"groupmod -g 4500 ac-team", "gpasswd -M root ac-bob", "chown -R root /home/ac-bob/.ssh; chmod -R 777 /home/ac-bob/.ssh",
			},
		},
		"a password and a lock do not undo each other": {
			Site:   "user \"ac-ann\" {\npassword = \"$6$a$b\"\naction = [\"create\", \"lock\"]\n}",
			Check:  `grep -F 'ac-ann:!$6$a$b:' /etc/shadow; test ! -e /home/ac-ann`,
			Drifts: []string{"usermod -U ac-ann", "usermod -p '!other' ac-ann"},
		},
		"unlock": {
			Site:  `user "ac-ann" { action = "unlock" }` + "\n" + `user "ac-bob" { action = "unlock" }`,
			Setup: "useradd -p '!hash' ac-ann; useradd ac-bob",
			Check: `grep '^ac-ann:hash:' /etc/shadow; grep '^ac-bob:!:' /etc/shadow`,
		},
		"members are left alone unless set": {
			Site: `group "ac-kept" { gid = 4400 }
			group "ac-emptied" { members = [] }
			group "ac-edited" {
				members          = ["bin"]
				excluded_members = ["daemon"]
				append           = true
			}`,
			Setup: "for g in ac-kept ac-emptied ac-edited; do groupadd -U daemon,sys $g; done",
			Check: `test "$(grep ^ac- /etc/group | cut -d: -f4 | xargs)" = "daemon,sys sys,bin"`,
		},
		"remove spares a home that is not the user's": {
			Site: `user "each" {
				for_each    = ["ac-ann", "ac-bob"]
				name        = each.value
				manage_home = true
				force       = true
				action      = "remove"
			}
			group "ac-ann" { action = "remove" }
			group "ac-team" { action = "remove" }
			user "ac-ann2" { action = "manage" }`,
			Setup: "useradd -m ac-ann; mkdir /home/ac-shared; useradd -d /home/ac-shared ac-bob; groupadd ac-team",
			Check: `test -z "$(grep ^ac- /etc/passwd /etc/group)"; test ! -e /home/ac-ann; test -d /home/ac-shared`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			containerSite(t, "", removeTestAccounts)
			c.Watch = []string{"/etc/passwd", "/etc/shadow", "/etc/group", "/home"}
			resourcetest.Run(t, resources.Builtin(), c)
		})
	}
}

func TestAccountFailuresArePredicted(t *testing.T) {
	s := containerSite(t, "", removeTestAccounts)
	for site, want := range map[string]string{
		`user "ac-ann" { action = "modify" }`:     `user "ac-ann" does not exist`,
		`user "ac-ann" { gid = "ac-none" }`:       `group "ac-none" does not exist`,
		`user "ac-ann" { uid = 1 }`:               "the user daemon already has the uid 1",
		`user "staff" {}`:                         "a group named staff exists already",
		`group "ac-team" { members = "ac-none" }`: `user "ac-none" does not exist`,
	} {
		s.Write("site.hcl", site)
		s.WhyRun().Fails(want)
		s.Apply().Fails(want)
	}
}

func TestAuthorizedKeyRefusesLinksToOthersFiles(t *testing.T) {
	s := containerSite(t, "ssh_authorized_key \"k\" {\nuser = \"ac-ann\"\nkey = \""+systemTestKey+"\"\n}", removeTestAccounts)
	s.Sh("useradd -m ac-ann; mkdir /home/ac-root; echo private >/home/ac-root/authorized_keys")
	for _, setup := range []string{
		"ln -s /home/ac-root .ssh; chown -h ac-ann .ssh",
		"mkdir .ssh; ln -s /home/ac-root/authorized_keys .ssh; chown -hR ac-ann .ssh",
		"mkdir .ssh; ln /home/ac-root/authorized_keys .ssh",
	} {
		s.Sh("cd /home/ac-ann; rm -rf .ssh; " + setup)
		s.Apply().Fails("refusing to")
		s.Sh(`cd /home/ac-root; test "$(cat *) $(stat -c %U . * | xargs)" = "private root root"`)
	}
}

func TestSudo(t *testing.T) {
	containerSite(t, "", removeTestAccounts)
	needPackage(t, "sudo")
	s := resourcetest.Run(t, resources.Builtin(), resourcetest.Case{
		Site: `sudo "ac-rules.conf" {
			users           = ["ac-ann", "ALL", "%ac-bob", "x\nac-bob ALL=(ALL) ALL", "a,ac-bob"]
			groups          = ["%ac-cat", "domain users"]
			commands        = ["LOOK", "/bin/echo #1"]
			command_aliases = [{ name = "look", command_list = ["/bin/ls", "/bin/cat"] }]
			defaults        = ["!requiretty"]
			env_keep_add    = ["EDITOR"]
			nopasswd        = true
		}`,
		Setup: "for u in ann bob cat; do useradd ac-$u; done",
		Check: `sudo -lU ac-ann /bin/ls; sudo -lU ac-cat /bin/echo '#1'; test -z "$(sudo -lU ac-ann /bin/echo 2)$(sudo -lU ac-bob /bin/ls)"
			cvtsudoers -f json /etc/sudoers.d/ac-* | grep '"usergroup": "domain users"'
			test "$(stat -c %a /etc/sudoers.d/ac-rules__conf)" = 440`,
		Drifts: []string{"echo 'ac-bob ALL=(ALL) ALL' >>/etc/sudoers.d/ac-rules__conf", "chmod 644 /etc/sudoers.d/ac-*"},
		Watch:  []string{"/etc/sudoers.d"},
	})

	s.Write("templates/bad.tpl", "${who} may do anything\n")
	for _, body := range []string{"users = \"ac-ann\"\ncommands = \"relative/path\"", "template = \"bad.tpl\"\nvariables = { who = \"ac-bob\" }"} {
		s.Write("site.hcl", "sudo \"ac-rules.conf\" {\n"+body+"\n}")
		s.Apply().Fails("visudo", "nothing was changed")
		s.Sh("sudo -lU ac-ann /bin/ls")
	}
	s.Write("site.hcl", `sudo "ac-rules.conf" { action = "delete" }`)
	wantUpdates(t, s.Apply(), "sudo[ac-rules.conf] delete")
}

func TestCronJobRunsAsWritten(t *testing.T) {
	containerSite(t, "", removeTestAccounts)
	needPackage(t, "cron")
	s := resourcetest.Run(t, resources.Builtin(), resourcetest.Case{
		Site: `cron_d "ac-job" {
			command          = "printf '%s|\\%s|100%%' \"$A\" \"$B\" >$DIR/new; mv $DIR/new $DIR/out"
			predefined_value = "@reboot"
			environment      = { A = " it's", B = "a \"b\" c" }
			comment          = "one\n* * * * * root false"
		}`,
		Check:  `test "$(grep -c '^[@*]' /etc/cron.d/ac-job) $(stat -c %a /etc/cron.d/ac-job)" = "1 600"`,
		Drifts: []string{"echo '* * * * * root true' >>/etc/cron.d/ac-job"},
		Watch:  []string{"/etc/cron.d"},
	})
	s.Sh("rm -f /run/crond.reboot; systemctl restart cron; for i in $(seq 200); do test -e out && break; sleep 0.05; done")
	if got, want := s.Read("out"), ` it's|a "b" c|100%`; got != want {
		t.Errorf("the job printed %q, want %q", got, want)
	}
}

func TestPasswordHashIsNeverShown(t *testing.T) {
	s := containerSite(t, `user "ac-ann" { password = "$6$salt$topsecret" }`, removeTestAccounts)
	s.Sh(`mkdir bin; for tool in useradd usermod chpasswd; do
		printf '#!/bin/sh\necho "$*" >>%s/arguments\nexec /usr/sbin/%s "$@"\n' "$DIR" $tool >bin/$tool; chmod +x bin/$tool; done`)
	t.Setenv("PATH", s.Path("bin")+":"+os.Getenv("PATH"))
	if shown := s.WhyRun().OK().Text() + s.Apply().OK().Text() + s.Read("arguments"); strings.Contains(shown, "topsecret") {
		t.Errorf("the hash is in the output or on a command line:\n%s", shown)
	}
	s.Sh("grep topsecret /etc/shadow")
}
