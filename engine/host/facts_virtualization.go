package host

import (
	"cmp"
	"slices"
	"strings"
)

type virtualizationFact struct {
	// System and Role are those of the innermost layer that the machine is a
	// guest of or, if there is none, of what it hosts.
	System  factText            `json:"system"`
	Role    factText            `json:"role"`
	Systems map[string]factText `json:"systems"`
}

func (s *factSources) virtualization() *virtualizationFact {
	if s.os != "linux" {
		return nil
	}
	v := &virtualizationFact{Systems: map[string]factText{}}
	found := func(system string, role factText) {
		if system != "" {
			v.System, v.Role, v.Systems[system] = factText(system), role, role
		}
	}
	if s.exists("usr/bin/dockerd") {
		found("docker", "host")
	}
	virtual := slices.Contains(strings.Fields(string(firstSubmatch(`(?m)^flags\s*:(.*)`, s.read("proc/cpuinfo")))), "hypervisor")
	if s.exists("sys/devices/virtual/misc/kvm") && !virtual {
		found("kvm", "host")
	}
	if strings.Contains(s.read("proc/xen/capabilities"), "control_d") {
		found("xen", "host")
	} else if hypervisor := s.hypervisor(); hypervisor != "" {
		found(hypervisor, "guest")
	} else if virtual {
		v.System, v.Role = "", "guest"
	}
	found(s.container(), "guest")
	return v
}

func (s *factSources) hypervisor() string {
	firmware := s.read("sys/class/dmi/id/sys_vendor") + " " + s.read("sys/class/dmi/id/product_name")
	for _, known := range []struct{ mark, system string }{
		{"OpenStack", "openstack"},
		{"VMware", "vmware"},
		{"VirtualBox", "vbox"},
		{"Microsoft Corporation Virtual Machine", "hyperv"},
		{"Parallels", "parallels"},
		{"Xen", "xen"},
		{"QEMU", "kvm"},
		{"KVM", "kvm"},
	} {
		if strings.Contains(firmware, known.mark) {
			return known.system
		}
	}
	if s.read("sys/hypervisor/type") == "xen" {
		return "xen"
	}
	// Clouds put their own name in the firmware, and microVMs have none.
	if strings.Contains(s.read("sys/devices/system/clocksource/clocksource0/available_clocksource"), "kvm-clock") {
		return "kvm"
	}
	return ""
}

func (s *factSources) container() string {
	// Only root can read the environment of init; systemd copies the value.
	manager := cmp.Or(s.read("run/systemd/container"), string(firstSubmatch(`(?:^|\x00)container=([^\x00]+)`, s.read("proc/1/environ"))))
	switch {
	case s.exists("run/.containerenv"):
		return "podman"
	case s.exists(".dockerenv"):
		return "docker"
	case s.exists("dev/lxd/sock"):
		return "lxd"
	case manager != "":
		return strings.TrimPrefix(manager, "systemd-")
	case s.exists("proc/vz") && !s.exists("proc/bc"):
		return "openvz"
	}
	return string(firstSubmatch(`:/(docker|lxc)/`, s.read("proc/1/cgroup")))
}
