//go:build system

package hardship

import (
	"maps"
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
)

// users sets the scene: home belongs to nobody, and vault to root alone.
const users = `
other='setpriv --reuid nobody --regid nogroup --clear-groups'
install -d -o nobody home; mkdir -p vault/d; echo classified | tee vault/f > vault/d/f; chmod 600 vault/f vault/d/f
snapshot() { find vault -printf '%p %U %G %m %i %s %T@\n' | sort; }
before=$(snapshot)
safe() { is "$(snapshot)" "$before"; if grep -q classified ../out; then false; fi; }
`

// uses declares each way to use a path: a file at f, or a directory at d.
func uses(f, d string) map[string]string {
	return map[string]string{
		"content":      block("file", f, setsNew),
		"in place":     block("file", f, setsNew, "atomic_update = false"),
		"owner":        block("file", f, `owner = "nobody"`, `mode = "0666"`),
		"touch":        block("file", f, `action = "touch"`),
		"read":         block("log", "l", `message = host::read("`+f+`")`),
		"template":     block("template", "out", `source = "`+f+`"`, "local = true"),
		"hard link":    block("link", "l", `to = "`+f+`"`, `link_type = "hard"`),
		"directory":    block("directory", d, `owner = "nobody"`),
		"parents":      block("directory", d+"/a/b", "recursive = true"),
		"link":         block("link", d+"/l", `to = "x"`),
		"delete":       block("file", d+"/f", `action = "delete"`),
		"glob":         block("log", "l", `message = join("", host::glob("`+d+`/*"))`),
		"cwd":          block("execute", "touch made", `cwd = "`+d+`"`),
		"guard in cwd": block("execute", "true", `cwd = "`+d+`"`, `only_if = "touch made"`),
	}
}

func TestAnotherUsersSymlinks(t *testing.T) {
	resourcetest.InContainer(t)
	const plant = `$other ln -s ../vault/f home/f; $other ln -s ../vault/d home/d; $other ln -s ../vault home/up; ln -s home/up via`
	scenarios := map[string]scenario{
		"to that user's own file": {block("file", "home/l", setsNew), `$other touch home/f; $other ln -s f home/l; apply; holds home/f new`},
		"to nothing yet":          {block("file", "home/l/new"), `$other ln -s ../vault/none home/l; fails 'to follow the symbolic link'; safe`},
		"in a deleted tree":       {block("directory", "home", `action = "delete"`, "recursive = true"), plant + `; apply; absent home; safe`},
	}
	for where, sites := range map[string]map[string]string{
		"last": uses("home/f", "home/d"), "inner": uses("home/up/f", "home/up/d"), "behind root's": uses("via/f", "via/d"),
	} {
		for use, site := range sites {
			scenarios[where+" "+use] = scenario{site, plant + `; fails 'to follow the symbolic link'; safe`}
		}
	}
	play(t, users, scenarios)
}

// The other user flips a directory to a link and back while converge works in
// it. Any run may fail, and none may reach the vault.
func TestSymlinksSwappedDuringTheRun(t *testing.T) {
	resourcetest.InContainer(t)
	site := ""
	for use, declaration := range uses("home/x/f", "home/x/d") {
		if use != "hard link" {
			site += block("section", "again", "for_each = range(30)", declaration[:len(declaration)-2]+"ignore_failure = true\n}")
		}
	}
	play(t, users, map[string]scenario{"every use": {site, `$other mkdir -p home/real/d; $other touch home/real/f; $other ln -s ../vault home/link
$other perl -e 'chdir "home"; while (1) { for ("real", "link") { rename $_, "x"; select undef, undef, undef, rand 0.0002; rename "x", $_ } }' &
trap "kill $!" EXIT
for _ in 1 2 3 4 5; do apply; safe; if grep -qs classified out; then false; fi; done
kill $!; wait $! || :; trap - EXIT`}})
}

func TestAnotherUsersHardLinks(t *testing.T) {
	resourcetest.InContainer(t)
	// Root makes the link, and converge is shown a kernel that lets anyone.
	const unprotected = `echo 0 > off; echo 'mount --bind off /proc/sys/fs/protected_hardlinks; exec "$@"' > lax; as='unshare -m sh lax'
`
	sites, scenarios := uses("home/f", ""), map[string]scenario{}
	for _, use := range []string{"content", "in place", "owner", "read", "template"} {
		scenarios[use] = scenario{sites[use], unprotected + `ln vault/f home/f; fails 'it is a hard link'; safe`}
	}
	maps.Copy(scenarios, map[string]scenario{
		"a file that anyone may write": {sites["owner"], `touch shared; chmod 666 shared; $other ln shared home/f; fails 'it is a hard link' -W; fails 'it is a hard link'; test -O shared`},
		"that user's own file":         {sites["content"], unprotected + `$other touch home/g; $other ln home/g home/f; apply; holds home/f new`},
		"in root's own directory":      {block("file", "f", `mode = "0640"`), unprotected + `ln vault/f f; apply; mode vault/f 640`},
	})
	play(t, users, scenarios)
}

func TestAnotherUsersSetuidBit(t *testing.T) {
	resourcetest.InContainer(t)
	const plant = `$other cp /bin/true home/f; $other chmod 6755 home/f; `
	const refused = `fails 'declare the mode' -W; fails 'declare the mode'; is "$(stat -c %U:%G home/f)" nobody:nogroup`
	play(t, users, map[string]scenario{
		"owner":    {block("file", "home/f", `owner = "root"`), plant + refused},
		"group":    {block("file", "home/f", `group = "shadow"`), plant + refused},
		"content":  {block("file", "home/f", `owner = "root"`, setsNew), plant + refused},
		"declared": {block("file", "home/f", `owner = "root"`, `mode = "0755"`), plant + `apply; mode home/f 755`},
	})
}

func TestAsAnOrdinaryUser(t *testing.T) {
	resourcetest.InContainer(t)
	const mine = `as=$other; chown nobody . ..; $other sh -c 'echo old > f'
`
	play(t, users+mine, map[string]scenario{
		"a whole run":         {block("file", "f", setsNew, restarts) + block("link", "l", `to = "f"`) + block("directory", "d") + restart, `apply; holds l new; holds restarted x; quiet`},
		"a read-only file":    {block("file", "f", setsNew), `setfattr -n user.note -v x f; chmod 400 f; apply; holds f new; mode f 400; getfattr -n user.note f`},
		"an unreadable file":  {block("file", "f", `mode = "0644"`), `chmod 0 f; apply; mode f 644`},
		"setuid, in place":    {block("file", "f", setsNew, "atomic_update = false"), `chmod 4755 f; apply; mode f 4755; quiet`},
		"giving a file away":  {block("file", "f", `owner = "root"`, `mode = "0600"`), `fails 'set the owner of'; mode f 644`},
		"giving a directory":  {block("directory", "d", `owner = "root"`), `fails "set the owner of $DIR/d:"; absent d`},
		"a file of root's":    {block("file", "f", setsNew), `chown root f; fails 'not permitted'; holds f old`},
		"a closed directory":  {block("file", "vault/new"), `fails 'permission denied'; safe`},
		"a drop box":          {block("file", "d/f", setsNew), `install -d -m 733 d; apply; holds d/f new; quiet`},
		"running as root":     {block("execute", "touch ran", `user = "root"`), `fails 'not permitted'; absent ran`},
		"no home of any kind": {block("file", "f"), `as='env -u HOME -u CONVERGE_STATE_DIR setpriv --reuid 54321 --regid 54321 --clear-groups' fails 'use --state-dir'`},
	})
}
