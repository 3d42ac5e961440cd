package xcat

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

func (r *rendering) master() string { return r.keep(r.Inventory.Master(r.node)) }

// address asks the resolver, once, only for a name that the hosts table lacks.
func (r *rendering) address(name string) string {
	address := r.keep(r.Inventory.Address(name))
	if address != "" || name == "" || r.Resolve == nil {
		return address
	}
	resolve, _ := r.addresses.LoadOrStore(name, sync.OnceValue(func() string { return r.Resolve(name) }))
	return resolve.(func() string)()
}

// Resolve is a [Site.Resolve] that asks this machine's resolver, and prefers IPv4.
func Resolve(name string) string {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	if err != nil || len(addresses) == 0 {
		return ""
	}
	lowest := addresses[0].Unmap() // The same one, in whatever order they come.
	for _, address := range addresses {
		if address.Unmap().Less(lowest) {
			lowest = address.Unmap()
		}
	}
	return lowest.String()
}

func (r *rendering) inGroup(groups ...string) bool {
	return slices.ContainsFunc(r.Inventory.Groups(r.node), func(group string) bool { return slices.Contains(groups, group) })
}

func (r *rendering) nodeType() string {
	switch {
	case r.node == r.Inventory.Site()["master"] || r.inGroup("__mgmtnode"):
		return "MN"
	case r.value("servicenode", "node") != "":
		return "service"
	}
	return "compute"
}

// state is the first word of chain.currstate, which nodeset writes.
func (r *rendering) state() string {
	state, _, _ := strings.Cut(r.value("chain", "currstate"), " ")
	return state
}

func (r *rendering) zone() string {
	zones := r.Inventory.Table("zone")
	if zones == nil {
		return ""
	}
	return cmp.Or(r.value("nodelist", "zonename"), zones.Lookup("defaultzone=yes", "zonename"), zones.Lookup("defaultzone=1", "zonename"))
}

func (r *rendering) sshBetweenNodes() string {
	groups := r.Inventory.Site()["sshbetweennodes"]
	allowed := groups == "" || groups == "ALLGROUPS" || r.inGroup(commaList(groups)...)
	if zone := r.zone(); zone != "" {
		setting := r.Inventory.Table("zone").Lookup("zonename="+zone, "sshbetweennodes")
		allowed = setting != "0" && !strings.EqualFold(setting, "no")
	}
	if allowed {
		return "YES"
	}
	return "NO"
}

// commaList returns the items of a list that are not blank.
func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// macOf picks from a list such as mac|mac!host the address that is tagged with
// the node, or else the last without a tag.
func macOf(node, list string) (mac string) {
	for entry := range strings.SplitSeq(list, "|") {
		if address, tag, _ := strings.Cut(entry, "!"); tag == node {
			mac = address
			break
		} else if tag == "" {
			mac = address
		}
	}
	const bareLength = 12
	if len(mac) != bareLength || strings.Trim(mac, "0123456789abcdefABCDEF") != "" {
		return mac
	}
	return mac[:2] + ":" + mac[2:4] + ":" + mac[4:6] + ":" + mac[6:8] + ":" + mac[8:10] + ":" + mac[10:]
}
