package resources

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/pattern"
)

func hostnameType() *resource.Type {
	return resource.Define[hostname]("hostname", "Sets the host name, now and at boot, and makes it resolve. Facts keep the old name until the next run.",
		"set: Updates /etc/hosts, /etc/hostname and the live name.",
	).WithExample(`
hostname "web1" {
  fqdn      = "web1.example.com"
  ipaddress = "192.0.2.10"
}`)
}

type hostname struct {
	Name    string   `attr:"hostname,name" doc:"The host name."`
	FQDN    string   `attr:"fqdn" doc:"Full name, to put first on its line of /etc/hosts."`
	Address *string  `attr:"ipaddress" doc:"Address of its line in /etc/hosts. The default is that of the line that has the name now, or else 127.0.1.1. \"\" leaves the file alone."`
	Aliases []string `attr:"aliases" doc:"More names for that line."`
}

// liveHostname is what the kernel's name is predicted to be.
type liveHostname string

// maxHostname is the kernel's limit.
const maxHostname = 64

var hostnamePattern = pattern.Lazy(`^\w([\w-]{0,61}\w)?(\.\w([\w-]{0,61}\w)?)*$`)

func (n *hostname) Validate() error {
	if !hostnamePattern().MatchString(n.Name) || len(n.Name) > maxHostname {
		return resource.Invalid("hostname", "%q is not a host name: up to %d letters, digits, hyphens and dots", n.Name, maxHostname)
	}
	for _, name := range n.names() {
		if !hostnamePattern().MatchString(name) {
			return fmt.Errorf("%q is not a host name", name)
		}
	}
	if n.Address != nil && *n.Address != "" {
		if address, err := netip.ParseAddr(*n.Address); err != nil || address.Zone() != "" {
			return resource.Invalid("ipaddress", "%q is not an IP address", *n.Address)
		}
	}
	return nil
}

// names returns what its line of /etc/hosts starts with.
func (n *hostname) names() (names []string) {
	short, _, _ := strings.Cut(n.Name, ".")
	for _, name := range slices.Concat([]string{cmp.Or(n.FQDN, n.Name), n.Name}, n.Aliases, []string{short}) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (n *hostname) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	live, assumed := host.Assumed[liveHostname](h, "")
	if !assumed {
		data, err := h.ReadFile("/proc/sys/kernel/hostname")
		if err != nil {
			return err
		}
		live = liveHostname(strings.TrimSpace(string(data)))
	}
	// The live name goes last: until then, a second try still knows the old one.
	if n.Address == nil || *n.Address != "" {
		if err := editText(ctx, p, resource.File{Path: "/etc/hosts"}, func(text string) string { return n.inHosts(text, string(live)) }); err != nil {
			return err
		}
	}
	if err := editText(ctx, p, resource.File{Path: "/etc/hostname"}, func(text string) string {
		return withEntry(text, n.Name, func(line string) (string, bool) { return n.Name, line != "" && line[0] != '#' })
	}); err != nil || string(live) == n.Name {
		return err
	}
	args := []string{"hostname", n.Name}
	if _, err := h.LookPath("hostname"); err != nil {
		args = []string{"hostnamectl", "--transient", "set-hostname", n.Name}
	}
	p.Run(fmt.Sprintf("change the host name from %s to %s", live, n.Name), host.Command{Args: args, Dir: "/"}, host.Assume("", liveHostname(n.Name)))
	return nil
}

// hostsLine is a line of /etc/hosts. One that is not an entry has no address.
type hostsLine struct {
	address netip.Addr
	names   []string
	comment string
}

func parseHostsLine(line string) (entry hostsLine) {
	if at := strings.IndexByte(line, '#'); at >= 0 {
		line, entry.comment = line[:at], " "+line[at:]
	}
	if fields := strings.Fields(line); len(fields) > 1 {
		entry.address, _ = netip.ParseAddr(fields[0])
		entry.names = fields[1:]
	}
	return entry
}

func (l hostsLine) String() string {
	return l.address.String() + "\t" + strings.Join(l.names, " ") + l.comment
}

func isLocalhost(name string) bool {
	return name == "localhost" || strings.HasPrefix(name, "localhost.")
}

func (n *hostname) address(hosts, old string) netip.Addr {
	if n.Address != nil {
		return netip.MustParseAddr(*n.Address)
	}
	for _, name := range append(n.names(), old) {
		for line := range strings.Lines(hosts) {
			if entry := parseHostsLine(line); entry.address.Is4() && slices.Contains(entry.names, name) && !isLocalhost(name) {
				return entry.address
			}
		}
	}
	return netip.AddrFrom4([4]byte{127, 0, 1, 1})
}

// inHosts puts the names on the first line for the address, in place of the
// old name, and takes them off the other lines of that address family.
func (n *hostname) inHosts(hosts, old string) string {
	want, placed := hostsLine{address: n.address(hosts, old), names: n.names()}, false
	hosts = rewriteLines(hosts, func(line string) (string, bool) {
		have := parseHostsLine(line)
		if have.address.BitLen() != want.address.BitLen() {
			return line, true
		}
		entry, own := have, have.address == want.address && !placed
		entry.names = slices.DeleteFunc(slices.Clone(have.names), func(name string) bool {
			outdated := own && old != n.Name && (name == old || strings.HasPrefix(name, old+"."))
			return !isLocalhost(name) && (outdated || slices.Contains(want.names, name))
		})
		if own {
			at := 0
			for at < len(entry.names) && isLocalhost(entry.names[at]) {
				at++
			}
			fresh := slices.DeleteFunc(n.names(), func(name string) bool { return slices.Contains(entry.names, name) })
			entry.names, placed = slices.Insert(entry.names, at, fresh...), true
		}
		if slices.Equal(entry.names, have.names) {
			return line, true
		}
		return entry.String(), len(entry.names) > 0
	})
	if placed {
		return hosts
	}
	return withLastLine(hosts, want.String())
}
