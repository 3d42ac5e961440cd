package host

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
)

func TestFactsOfNames(t *testing.T) {
	for _, test := range []struct{ name, machine, hosts, dns, want string }{
		{"dotted", "web01.example.com", "", "", `"fqdn": "web01.example.com", "domain": "example.com"`},
		{"hosts", "web01", "127.0.1.1 web01.a.test web01", "web01.dns.test.", `"fqdn": "web01.a.test", "domain": "a.test"`},
		{"alias first", "web01", "127.0.0.1 localhost web01\n192.0.2.1 WEB01 web01.a.test", "", `"fqdn": "web01.a.test"`},
		{"another name", "web01", "192.0.2.1 www.a.test web01", "", `"fqdn": "www.a.test"`},
		{"only localhost", "web01", "127.0.0.1 localhost.localdomain web01", "", `"fqdn": "web01", "domain": null`},
		{"dns", "web01", "192.0.2.1 db # web01", "web01.dns.test.", `"fqdn": "web01.dns.test", "domain": "dns.test"`},
		{"silent dns", "web01", "", "", `"fqdn": null, "domain": null`},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := madeUpMachine(factFiles{"etc/hosts": test.hosts})
				s.kernel = func() kernelFact { return kernelFact{nodeName: test.machine} }
				s.lookupName = func(ctx context.Context, _ string) (string, error) {
					if test.dns == "" {
						<-ctx.Done()
					}
					return test.dns, ctx.Err()
				}
				checkFacts(t, s, fmt.Sprintf(`{"hostname": "web01", "machinename": %q, %s}`, test.machine, test.want))
			})
		})
	}
}

func madeUpDevice(name string, flags net.Flags, mac net.HardwareAddr, addresses ...string) networkDevice {
	device := networkDevice{Interface: net.Interface{Name: name, MTU: 1500, Flags: flags, HardwareAddr: mac}}
	for _, address := range addresses {
		device.addresses = append(device.addresses, netip.MustParsePrefix(address))
	}
	return device
}

// routeLine is a line of /proc/net/route with the destination 0.0.0.0.
func routeLine(device, gateway, mask string, flags, metric int) string {
	number := func(address string) uint32 { return binary.NativeEndian.Uint32(netip.MustParseAddr(address).AsSlice()) }
	return fmt.Sprintf("%s\t00000000\t%08X\t%04X\t0\t0\t%d\t%08X\t0\t0\t0   \n", device, number(gateway), flags, metric, number(mask))
}

func TestFactsOfMainAddress(t *testing.T) {
	devices := []networkDevice{
		madeUpDevice("lo", net.FlagUp, nil, "127.0.0.1/8", "::1/128"),
		madeUpDevice("eth9", 0, nil, "10.9.0.1/16"),
		madeUpDevice("br0", net.FlagUp, net.HardwareAddr{0xb}, "172.17.0.1/16"),
		madeUpDevice("eth0", net.FlagUp, net.HardwareAddr{0xe}, "10.0.0.2/8", "192.0.2.2/24", "fe80::2/64"),
		madeUpDevice("tun0", net.FlagUp, nil, "198.51.100.2/32"),
	}
	const anywhere = "0.0.0.0"
	eth0 := routeLine("eth0", "192.0.2.1", anywhere, 3, 100)
	for name, test := range map[string]struct{ routes, want string }{
		"no route":         {"", `{"ipaddress": "172.17.0.1", "macaddress": "0B", "ip6address": null}`},
		"gateway's subnet": {eth0, `{"ipaddress": "192.0.2.2", "macaddress": "0E"}`},
		"lowest metric":    {eth0 + routeLine("tun0", anywhere, anywhere, 1, 50), `{"ipaddress": "198.51.100.2", "macaddress": null}`},
		"not default":      {routeLine("tun0", anywhere, "128.0.0.0", 1, 0) + routeLine("*", anywhere, anywhere, 1, 0) + eth0, `{"ipaddress": "192.0.2.2"}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := madeUpMachine(factFiles{"proc/net/route": "Iface\tDestination\tGateway \tFlags\n" + test.routes})
			s.interfaces = func() []networkDevice { return devices }
			checkFacts(t, s, test.want)
		})
	}
}

func TestFactsOfNetwork(t *testing.T) {
	s := madeUpMachine(factFiles{
		"sys/class/net/eth0/operstate": "up\n",
		"proc/net/route":               routeLine("eth0", "192.0.2.1", "0.0.0.0", 3, 0),
		"proc/net/ipv6_route": strings.ReplaceAll(`fd000000000000000000000000000000 40 ANY 00 ANY 00000100 00000001 00000000 00000001     eth1
ANY 00 ANY 00 ANY 00000001 00000001 00000000 00200200       lo
ANY 00 ANY 00 fd000000000000000000000000000001 00000400 00000002 00000000 00000003     eth0
`, "ANY", strings.Repeat("0", 32)),
	})
	s.interfaces = func() []networkDevice {
		return []networkDevice{
			madeUpDevice("lo", 0, nil, "::1/128"),
			madeUpDevice("eth0", net.FlagUp|net.FlagBroadcast, net.HardwareAddr{2, 0xfc, 0, 0, 0, 1}, "192.0.2.2/24", "fe80::2/64", "fd00::2/64"),
		}
	}
	checkFacts(t, s, `{"ip6address": "fd00::2", "network": {
		"default_interface": "eth0", "default_gateway": "192.0.2.1", "default_inet6_interface": "eth0", "default_inet6_gateway": "fd00::1",
		"interfaces": {
			"lo": {"mtu": "1500", "state": null, "flags": [], "addresses": {
				"::1": {"family": "inet6", "prefixlen": "128", "netmask": null, "scope": "Node"}}},
			"eth0": {"mtu": "1500", "state": "up", "flags": ["UP", "BROADCAST"], "addresses": {
				"02:FC:00:00:00:01": {"family": "lladdr", "prefixlen": null, "netmask": null, "scope": null},
				"192.0.2.2": {"family": "inet", "prefixlen": "24", "netmask": "255.255.255.0", "scope": "Global"},
				"fe80::2": {"family": "inet6", "prefixlen": "64", "netmask": null, "scope": "Link"},
				"fd00::2": {"family": "inet6", "prefixlen": "64", "netmask": null, "scope": "Global"}}}}}}`)
}
