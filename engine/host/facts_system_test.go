package host

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/moby/sys/mountinfo"
)

func TestFactsFromFiles(t *testing.T) {
	x86 := ""
	for n := range 8 {
		x86 += fmt.Sprintf("processor\t: %d\nvendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17\nmodel name\t: AMD EPYC\n"+
			"cpu MHz\t\t: 2596.130\nphysical id\t: %d\ncore id\t\t: %d\nflags\t\t: fpu sse2\npower management:\n\n", n, n/4, n%2)
	}
	const topology, dmi = "sys/devices/system/cpu/cpu", "sys/class/dmi/id/"
	for name, test := range map[string]struct {
		files factFiles
		want  string
	}{
		"two sockets with threads": {factFiles{"proc/cpuinfo": x86}, `{"cpu": {"total": 8, "real": 2, "cores": 4,
			"model_name": "AMD EPYC", "vendor_id": "AuthenticAMD", "family": "25", "model": "17", "mhz": "2596.130", "flags": ["fpu", "sse2"]}}`},
		"arm": {factFiles{
			"proc/cpuinfo": "processor\t: 0\nFeatures\t: fp asimd\n\nprocessor\t: 1\nFeatures\t: fp asimd\n\nModel\t\t: A board\n",
			topology + "0/topology/thread_siblings_list": "0", topology + "1/topology/thread_siblings_list": "1",
		}, `{"cpu": {"total": 2, "real": 1, "cores": 2,
			"model_name": null, "vendor_id": null, "family": null, "model": null, "mhz": null, "flags": ["fp", "asimd"]}}`},
		"memory": {factFiles{"proc/meminfo": "MemTotal:       24681188 kB\nMemFree:  20 kB\nCached:  7 kB\nSwapCached: 1 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"},
			`{"memory": {"total": "24681188kB", "total_bytes": 25273536512, "free": "20kB", "available": null, "buffers": null, "cached": "7kB",
			"swap": {"total": "0kB", "free": "0kB", "cached": "1kB"}}}`},
		"small files": {factFiles{"proc/1/comm": "systemd\n", "proc/uptime": "2646450.91 100.00\n", "etc/machine-id": "", "var/lib/dbus/machine-id": "5da1\n"},
			`{"init_package": "systemd", "uptime_seconds": 2646450, "machine_id": "5da1", "os_version": "6.9.1",
			"kernel": {"name": "Linux", "release": "6.9.1", "version": null, "machine": null}}`},
		"unbooted image": {factFiles{"etc/machine-id": "uninitialized\n"}, `{"machine_id": null}`},
		"accounts": {factFiles{
			"etc/passwd": "root:x:0:0::/root:/bin/sh\nroot:x:9:9::/:/bin/false\nshort:x:1:1\nbad:x:a:1:::\n+::::::\n",
			"etc/group":  "wheel:x:0:\nadm:x:4:ann,bob\n",
		}, `{"root_group": "wheel", "etc": {"passwd": {"root": {"uid": 0, "gid": 0, "gecos": "", "dir": "/root", "shell": "/bin/sh"}},
			"group": {"wheel": {"gid": 0, "members": []}, "adm": {"gid": 4, "members": ["ann", "bob"]}}}}`},
		"bare metal": {factFiles{dmi + "sys_vendor": "Dell Inc."}, `{"virtualization": {"system": null, "role": null, "systems": {}}}`},
		"kvm host": {factFiles{"sys/devices/virtual/misc/kvm/dev": "", "proc/cpuinfo": x86},
			`{"virtualization": {"system": "kvm", "role": "host", "systems": {"kvm": "host"}}}`},
		"docker on a guest": {factFiles{dmi + "sys_vendor": "VMware, Inc.", "usr/bin/dockerd": ""},
			`{"virtualization": {"system": "vmware", "role": "guest", "systems": {"docker": "host", "vmware": "guest"}}}`},
		"container in a guest": {factFiles{dmi + "sys_vendor": "QEMU", ".dockerenv": ""},
			`{"virtualization": {"system": "docker", "role": "guest", "systems": {"docker": "guest", "kvm": "guest"}}}`},
		"nspawn": {factFiles{"proc/1/environ": "TERM=x\x00container=systemd-nspawn\x00"},
			`{"virtualization": {"system": "nspawn", "role": "guest", "systems": {"nspawn": "guest"}}}`},
		"unknown hypervisor": {factFiles{"proc/cpuinfo": "flags\t: fpu hypervisor\n"}, `{"virtualization": {"system": null, "role": "guest", "systems": {}}}`},
	} {
		t.Run(name, func(t *testing.T) { checkFacts(t, madeUpMachine(test.files), test.want) })
	}
}

func TestFactsOutliveDeadMount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, revived := madeUpMachine(nil), make(chan struct{})
		defer close(revived)
		s.mounts = func() (map[string]*mountinfo.Info, error) {
			return map[string]*mountinfo.Info{
				"/":     {Source: "/dev/vda", FSType: "ext4", Options: "rw,relatime", VFSOptions: "rw,discard"},
				"/dead": {Source: "nas:/x", FSType: "nfs4", Options: "rw", VFSOptions: "ro,hard"},
				"/auto": {Source: "systemd-1", FSType: "autofs", Options: "rw"},
			}, nil
		}
		s.usage = func(point string) (diskUsage, error) {
			if point == "/dead" {
				<-revived
			}
			return diskUsage{size: 1000 << 10, free: 600 << 10, available: 550 << 10, inodes: 200, freeInodes: 199}, nil
		}
		const noSizes = `"kb_size": null, "kb_used": null, "kb_available": null, "percent_used": null,
			"total_inodes": null, "inodes_used": null, "inodes_available": null, "inodes_percent_used": null`
		checkFacts(t, s, `{"filesystem": {"by_mountpoint": {
			"/": {"devices": ["/dev/vda"], "fs_type": "ext4", "mount_options": ["rw", "relatime", "discard"],
				"kb_size": "1000", "kb_used": "400", "kb_available": "550", "percent_used": "43%",
				"total_inodes": "200", "inodes_used": "1", "inodes_available": "199", "inodes_percent_used": "1%"},
			"/dead": {"devices": ["nas:/x"], "fs_type": "nfs4", "mount_options": ["ro", "hard"], `+noSizes+`},
			"/auto": {"devices": ["systemd-1"], "fs_type": "autofs", "mount_options": ["rw"], `+noSizes+`}}}}`)
	})
}
