//go:build system

package resources_test

import (
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

func TestSystemSettingsSuite(t *testing.T) {
	const point = "'/mnt/st a'"
	for name, c := range map[string]resourcetest.Case{
		"mount": {
			Site: `directory "/mnt/st a" {}
			mount "/mnt/st a" {
				device  = "tmpfs"
				fstype  = "tmpfs"
				options = ["size=1%", "noexec"]
				action  = ["mount", "enable"]
			}`,
			Setup: `printf '# kept \r\nold /mnt/st\\040a ext4 ro\nolder /mnt/st\\040a/ ext4 ro' >/etc/fstab`,
			Check: `findmnt -no OPTIONS ` + point + ` | grep '^rw,noexec' | grep -v size=8k
				printf '# kept \r\ntmpfs /mnt/st\\040a tmpfs size=1%%,noexec 0 2\n' | cmp - /etc/fstab`,
			Drifts: []string{"umount " + point, "mount -o remount,ro " + point, "mount -o remount,size=8k " + point},
		},
		"bind mount": {
			Site:   "mount \"/mnt/st a\" {\ndevice = \"$DIR\"\noptions = \"bind,ro\"\n}",
			Setup:  "mkdir " + point,
			Check:  "test -e " + point + "/site.hcl; findmnt -no OPTIONS " + point + " | grep ^ro",
			Drifts: []string{"mount -o remount,bind,rw " + point},
		},
		"umount and disable": {
			Site:  `mount "/mnt/st a" { action = ["umount", "disable", "umount"] }`,
			Setup: "mkdir " + point + `; printf '%s\n' 'tmpfs /mnt/st\040a tmpfs defaults' >/etc/fstab; mount -a`,
			Check: `test -z "$(findmnt ` + point + `)"; test ! -s /etc/fstab`,
		},
		"sysctl": {
			Site: `sysctl "net.ipv4.ip_local_port_range" {
				value    = [20000, "0xEA60"]
				conf_dir = "$DIR/conf"
			}
			sysctl "net.ipv4.absent" {
				value        = 1
				conf_dir     = "$DIR/conf"
				ignore_error = true
			}`,
			Check:  `test "$(xargs </proc/sys/net/ipv4/ip_local_port_range)" = "20000 60000"; grep 20000 conf/*; grep -x -- '-net.ipv4.absent = 1' conf/*`,
			Drifts: []string{"sysctl -w net.ipv4.ip_local_port_range='32768 60999'", "rm conf/*range.conf"},
		},
		"sysctl remove": {
			Site:  `sysctl "vm.swappiness" { action = "remove" }`,
			Setup: "touch /etc/sysctl.d/99-converge-vm.swappiness.conf",
			Check: "test ! -e /etc/sysctl.d/99-converge-vm.swappiness.conf",
		},
		"hostname": {
			Site:   `hostname "st-web1" { fqdn = "st-web1.example.com" }`,
			Check:  `test "$(hostname) $(hostnamectl --static) $(hostname -f)" = "st-web1 st-web1 st-web1.example.com"; grep -x '127.0.0.1 localhost' /etc/hosts`,
			Drifts: []string{"hostname other", "echo other >/etc/hostname", "sed -i /st-web1/d /etc/hosts"},
		},
		"timezone": {
			Site:   `timezone "Asia/Tokyo" {}`,
			Check:  `test "$(date +%Z) $(cat /etc/timezone)" = "JST Asia/Tokyo"`,
			Drifts: []string{"rm /etc/localtime; cp /usr/share/zoneinfo/Etc/UTC /etc/localtime", "echo UTC >/etc/timezone"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			restoreSettings(t)
			c.Watch = []string{"/etc/fstab", "/etc/hosts", "/etc/hostname", "/etc/localtime", "/etc/sysctl.d"}
			resourcetest.Run(t, resources.Builtin(), c)
		})
	}
}

func restoreSettings(t *testing.T) *resourcetest.Site {
	t.Helper()
	s := containerSite(t, "", `umount '/mnt/st a'; rmdir '/mnt/st a'; cp -a --remove-destination saved/* /etc
		hostname -F /etc/hostname; cat ports >/proc/sys/net/ipv4/ip_local_port_range`)
	s.Sh("mkdir saved; cp -a /etc/fstab /etc/hosts /etc/hostname /etc/localtime /etc/timezone saved; cat /proc/sys/net/ipv4/ip_local_port_range >ports")
	return s
}

func TestMountOptions(t *testing.T) {
	s := restoreSettings(t)
	s.Sh("mkdir '/mnt/st a'; mount -t tmpfs -o size=2m,mode=0700,nodev none '/mnt/st a'")
	declare := func(body string) {
		s.Write("site.hcl", "mount \"/mnt/st a\" {\ndevice = \"tmpfs\"\nfstype = \"tmpfs\"\n"+body+"\n}")
	}

	declare(`options = "defaults,nodev,size=2M,mode=0700,nofail"`)
	s.Apply().Unchanged()
	declare(`options = "size=4m"`)
	s.Apply().Says("remount /mnt/st a")
	s.Sh("findmnt -no OPTIONS '/mnt/st a' | grep size=4096k | grep -v nodev")
	declare("options = \"mode=0750\"\nsupports = { remount = false }")
	s.Apply().Says("unmount /mnt/st a")
	s.Sh(`test "$(stat -c %a '/mnt/st a')" = 750`)
	s.Apply().Unchanged()
	declare(`action = "remount"`)
	wantUpdates(t, s.Apply(), "mount[/mnt/st a] remount")
}

func TestSystemSettingsThatFail(t *testing.T) {
	s := restoreSettings(t)
	s.Sh("mkdir '/mnt/st a'; mount -t tmpfs tmpfs '/mnt/st a'")
	for site, want := range map[string]string{
		`mount "/mnt/st a" { device = "/dev/null" }`:               "unmount it first",
		`mount "/mnt/none" { device = "tmpfs" }`:                   "the mount point /mnt/none does not exist",
		`sysctl "net.ipv4.absent" { value = 1 }`:                   "the kernel has no parameter",
		`sysctl "net.ipv4.ip_local_port_range" { value = "many" }`: "ip_local_port_range",
		`timezone "Mars/Olympus" {}`:                               "there is no time zone",
	} {
		s.Write("site.hcl", site)
		s.Apply().Fails(want)
	}
	s.Sh(`test -z "$(find /etc/sysctl.d -name '99-converge-net*')"`)
}
