//go:build system

package hardship

import (
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
)

// storage has what the scripts here add to the prelude. Mounts and attributes
// are undone on exit, so that the folder can be removed.
const storage = `
trap 'chattr -R -ia "$DIR" 2> /dev/null || :; cd /; findmnt -lno TARGET | grep -F "${DIR%/*}/" | sort -r | xargs -rd "\n" umount -l' EXIT
small() { mkdir -p "$1"; mount -t tmpfs -o size=1m,mode=755 small "$1"; }
fill()  { cat /dev/zero > "$1/filler" || :; }
bound() { printf 'old and longer' > source; mkdir -p d; touch d/f; mount --bind source d/f; }
`

func TestFullDisk(t *testing.T) {
	resourcetest.InContainer(t)
	large := `content = join("", range(20000))`
	play(t, storage, map[string]scenario{
		"the target": {
			block("file", "d/f", large, restarts) + restart,
			`small d; echo old > d/f; fill d; fails 'no space left'; holds d/f old; absent restarted; rm d/filler; apply; holds restarted x`,
		},
		"the target, in place": {
			block("file", "d/f", large, "atomic_update = false"), `small d; echo old > d/f; fill d; fails 'no space left'; holds d/f old`,
		},
		"the state directory, with no change": {
			block("file", "f", `content = sensitive("hunter22")`, restarts) + block("execute", "x", `not_if = "true"`) + restart,
			`small ../state; apply; fill ../state; quiet; apply -W`,
		},
		"the state directory, on the first run": {block("file", "f"), `touch f; small ../state; fill ../state; quiet`},
		"the state directory, with a change": {
			block("file", "f", setsNew, restarts) + restart,
			`small ../state; fill ../state; echo old > f; fails 'no space left'; says /state; holds f old
rm ../state/filler; apply; holds f new; holds restarted x`,
		},
		"no room for the backup": {
			block("file", "f", setsNew), `small ../state; seq 500000 | tee old > f; fails 'back up'; cmp f old`,
		},
	})
}

func TestUnwritable(t *testing.T) {
	resourcetest.InContainer(t)
	update := block("file", "d/f", setsNew, restarts) + restart
	const kept = `; holds d/f old; absent restarted`
	play(t, storage+"small d; echo old > d/f\n", map[string]scenario{
		"a read-only file system":           {update, `mount -o remount,ro d; fails 'read-only file system'` + kept},
		"a correct read-only file system":   {update, `printf new > d/f; mount -o remount,ro d; quiet`},
		"a read-only state directory":       {update, `small ../state; mount -o remount,ro ../state; fails 'read-only file system'; apply -W` + kept},
		"an immutable file":                 {update, `chattr +i d/f; fails lsattr` + kept},
		"an immutable directory":            {update, `chattr +i d; fails lsattr` + kept},
		"an append-only directory":          {update, `chattr +a d; fails append-only` + kept},
		"the mode of an immutable file":     {block("file", "d/f", `mode = "0600"`), `chattr +i d/f; fails lsattr; mode d/f 644`},
		"an immutable file, in place":       {block("file", "d/f", setsNew, "atomic_update = false"), `chattr +i d/f; fails lsattr` + kept},
		"deleting an immutable file":        {block("file", "d/f", `action = "delete"`), `chattr +i d/f; fails lsattr` + kept},
		"a hard link to another filesystem": {block("link", "d/f", `to = "site.hcl"`, `link_type = "hard"`, "force_unlink = true"), `fails cross-device` + kept},
		"failures keep the older backups": {
			block("file", "d/f", setsNew, "backup = 2"),
			`apply; echo edited > d/f; chattr +i d/f; fails lsattr; fails lsattr; fails lsattr; grep -rq old ../state/backup`,
		},
	})
}

func TestMounts(t *testing.T) {
	resourcetest.InContainer(t)
	update, removal := block("file", "d/f", setsNew, `verify = "grep new %%{path}"`), block("directory", "d", `action = "delete"`, "recursive = true")
	const inPlace = `; apply -W; says 'in place'; apply; says 'not atomically'; holds source new; quiet`
	play(t, storage, map[string]scenario{
		"a bound file":                     {update, `bound` + inPlace},
		"a bound file, directory readonly": {update, `small d; bound; mount -o remount,ro d` + inPlace},
		"a bound file that is read-only":   {update, `bound; mount -o remount,bind,ro d/f; fails 'read-only file system'; holds source 'old and longer'`},
		"deleting a bound file":            {block("file", "d/f", `action = "delete"`), `bound; fails 'mounted on it'`},
		"a mount below a deleted tree":     {removal, `small 'd/a b/m'; touch d/f 'd/a b/m/kept'; fails 'is mounted on'; test -e d/f -a -e 'd/a b/m/kept'`},
		"a bound folder below it":          {removal, `mkdir -p d/m data; touch data/kept; mount --bind data d/m; fails 'is mounted on'; test -e data/kept`},
		"the same without /proc": {removal, `mkdir -p d/m data; touch data/kept; mount --bind data d/m
printf '%s\n' 'mount -t tmpfs none /proc; exec "$@"' > hide; as='unshare -m sh hide' fails 'mounted on it'; test -e data/kept`},
		"a device":         {block("file", "f", setsNew), `mknod f c 1 3; fails 'is a device'; test -c f`},
		"a link to device": {block("file", "f", setsNew, "force_unlink = true"), `mknod null c 1 3; ln -s null f; fails 'to the device'; test -c null`},
		"reading a device": {block("file", "f", `content = host::read("zero")`), `mknod zero c 1 5; fails 'is a device'`},
	})
}

func TestUndeclaredMetadataIsKept(t *testing.T) {
	resourcetest.InContainer(t)
	// The capability is cap_net_raw=ep, and the label stands for SELinux's.
	const decorated = `
all() { getfattr -d -m - -e hex f; }
decorate() {
	echo old > f; chown nobody:mail f; chmod 2750 f; setfacl -m u:www-data:r f; setfattr -n user.note -v x f; setfattr -n trusted.note -v y f
	setfattr -n security.label -v etc_t f; setfattr -n security.capability -v 0x0100000200200000000000000000000000000000 f; before=$(all)
}
kept() { is "$(all)" "$before"; is "$(stat -c '%U:%G %a' f)" "$1"; quiet; }
`
	play(t, decorated, map[string]scenario{
		"new content": {block("file", "f", setsNew), `decorate; apply; holds f new; kept 'nobody:mail 2750'`},
		"in place":    {block("file", "f", setsNew, "atomic_update = false"), `decorate; apply; holds f new; kept 'nobody:mail 2750'`},
		"a new owner": {block("file", "f", `owner = "daemon"`), `decorate; apply; kept 'daemon:mail 2750'`},
		"both":        {block("file", "f", setsNew, `owner = "daemon"`), `decorate; apply; kept 'daemon:mail 2750'`},
		"a narrower mode masks the ACL": {
			block("file", "f", setsNew, `mode = "0600"`), `decorate; apply; getfacl f | grep -q 'www-data:r--.*effective:---'; quiet`,
		},
		"a default ACL reaches only what is new": {
			block("file", "d/old", setsNew) + block("file", "d/new", `mode = "0640"`) + block("directory", "d/e", `mode = "0750"`),
			`mkdir d; touch d/old; setfacl -d -m u:www-data:r d; apply; is "$(getfacl -s d/old)" ''
getfacl d/new | grep -q www-data; getfacl d/e | grep -q default:user:www-data; mode d/new 640; quiet`,
		},
	})
}
