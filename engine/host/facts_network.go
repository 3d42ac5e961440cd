package host

import (
	"cmp"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

type networkFact struct {
	Interfaces            map[string]interfaceFact `json:"interfaces"`
	DefaultInterface      factText                 `json:"default_interface"`
	DefaultGateway        factText                 `json:"default_gateway"`
	DefaultInet6Interface factText                 `json:"default_inet6_interface"`
	DefaultInet6Gateway   factText                 `json:"default_inet6_gateway"`

	ipv4, ipv6, mac factText
}

type interfaceFact struct {
	MTU       string                 `json:"mtu"`
	State     factText               `json:"state"`
	Flags     []string               `json:"flags"`
	Addresses map[string]addressFact `json:"addresses"`
}

type addressFact struct {
	Family    string   `json:"family"`
	PrefixLen factText `json:"prefixlen"`
	Netmask   factText `json:"netmask"`
	Scope     factText `json:"scope"`
}

// networkDevice is an interface with its addresses, in the kernel's order.
type networkDevice struct {
	net.Interface
	addresses []netip.Prefix
}

func (d networkDevice) mac() factText { return factText(strings.ToUpper(d.HardwareAddr.String())) }

// readNetworkDevices returns what it can: a sandbox may forbid the question.
func readNetworkDevices() []networkDevice {
	interfaces, _ := net.Interfaces()
	devices := make([]networkDevice, len(interfaces))
	for i, device := range interfaces {
		devices[i].Interface = device
		addresses, _ := device.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				devices[i].addresses = append(devices[i].addresses, prefix)
			}
		}
	}
	return devices
}

func (s *factSources) network() networkFact {
	devices := s.interfaces()
	route4, route6 := defaultRoute4(s.read("proc/net/route")), defaultRoute6(s.read("proc/net/ipv6_route"))
	network := networkFact{
		Interfaces:       make(map[string]interfaceFact, len(devices)),
		DefaultInterface: factText(route4.device), DefaultGateway: route4.via(),
		DefaultInet6Interface: factText(route6.device), DefaultInet6Gateway: route6.via(),
	}
	for _, device := range devices {
		network.Interfaces[device.Name] = s.describeDevice(device)
	}
	var mac4, mac6 factText
	network.ipv4, mac4 = mainAddress(devices, route4, netip.Addr.Is4)
	network.ipv6, mac6 = mainAddress(devices, route6, netip.Addr.Is6)
	network.mac = cmp.Or(mac4, mac6)
	return network
}

func (s *factSources) describeDevice(device networkDevice) interfaceFact {
	fact := interfaceFact{
		MTU: strconv.Itoa(device.MTU), State: factText(s.read("sys/class/net/" + device.Name + "/operstate")),
		Flags: []string{}, Addresses: map[string]addressFact{},
	}
	if device.Flags != 0 {
		fact.Flags = strings.Split(strings.ToUpper(device.Flags.String()), "|")
	}
	if mac := device.mac(); mac != "" {
		fact.Addresses[string(mac)] = addressFact{Family: "lladdr"}
	}
	for _, prefix := range device.addresses {
		address := addressFact{Family: "inet6", PrefixLen: factText(strconv.Itoa(prefix.Bits())), Scope: "Global"}
		if prefix.Addr().Is4() {
			address.Family, address.Netmask = "inet", factText(net.IP(net.CIDRMask(prefix.Bits(), 32)).String())
		}
		if prefix.Addr().IsLoopback() {
			address.Scope = "Node"
		} else if prefix.Addr().IsLinkLocalUnicast() {
			address.Scope = "Link"
		}
		fact.Addresses[prefix.Addr().String()] = address
	}
	return fact
}

// mainAddress returns the address that others most likely reach the machine
// at, and the hardware address beside it. Best is one in the gateway's subnet,
// then one on the default route's interface, then the first on any that is up.
func mainAddress(devices []networkDevice, route networkRoute, inFamily func(netip.Addr) bool) (ip, mac factText) {
	best := 0
	for _, device := range devices {
		for _, prefix := range device.addresses {
			if device.Flags&net.FlagUp == 0 || !inFamily(prefix.Addr()) || !prefix.Addr().IsGlobalUnicast() {
				continue
			}
			rank := 1
			if device.Name == route.device {
				if rank = 2; prefix.Contains(route.gateway) {
					rank = 3
				}
			}
			if rank > best {
				best, ip, mac = rank, factText(prefix.Addr().String()), device.mac()
			}
		}
	}
	return ip, mac
}
