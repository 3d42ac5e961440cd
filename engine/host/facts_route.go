package host

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
)

// networkRoute is a default route. Its zero value means that there is none.
type networkRoute struct {
	device        string
	gateway       netip.Addr
	flags, metric uint32
}

// via is null for a route with no gateway, such as that of a tunnel.
func (r networkRoute) via() factText {
	if !r.gateway.IsValid() || r.gateway.IsUnspecified() {
		return ""
	}
	return factText(r.gateway.String())
}

// beats reports whether the kernel would use r rather than other.
func (r networkRoute) beats(other networkRoute) bool {
	const up, reject = 0x1, 0x200
	const blackhole = "*"
	return r.flags&(up|reject) == up && r.device != blackhole && (other.device == "" || r.metric < other.metric)
}

// defaultRoute4 reads /proc/net/route, whose addresses are in host byte order.
func defaultRoute4(table string) (best networkRoute) {
	for line := range strings.Lines(table) {
		var (
			route                  networkRoute
			gateway, mask, ignored uint32
		)
		_, err := fmt.Sscanf(line, "%s %x %x %x %d %d %d %x", &route.device, &ignored, &gateway, &route.flags, &ignored, &ignored, &route.metric, &mask)
		if err == nil && mask == 0 && route.beats(best) {
			route.gateway, _ = netip.AddrFromSlice(binary.NativeEndian.AppendUint32(nil, gateway))
			best = route
		}
	}
	return best
}

// defaultRoute6 reads /proc/net/ipv6_route.
func defaultRoute6(table string) (best networkRoute) {
	fromAnyToAny := strings.Repeat(strings.Repeat("0", 32)+" 00 ", 2)
	for line := range strings.Lines(table) {
		rest, isDefault := strings.CutPrefix(line, fromAnyToAny)
		if !isDefault {
			continue
		}
		var (
			route   networkRoute
			gateway []byte
			ignored uint32
		)
		_, err := fmt.Sscanf(rest, "%x %x %x %x %x %s", &gateway, &route.metric, &ignored, &ignored, &route.flags, &route.device)
		if err == nil && route.beats(best) {
			route.gateway, _ = netip.AddrFromSlice(gateway)
			best = route
		}
	}
	return best
}
