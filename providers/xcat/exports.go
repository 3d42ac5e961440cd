package xcat

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
)

func (r *rendering) exportSite() {
	site := r.Inventory.Site()
	for _, key := range slices.Sorted(maps.Keys(site)) {
		r.guard(key, site[key])
		if key == "master" {
			r.export("SITEMASTER", site[key])
		} else {
			r.export(strings.ToUpper(key), site[key])
		}
	}
}

func (r *rendering) exportRoutes() {
	routes := r.Inventory.Table("routes")
	for _, name := range commaList(r.value("noderes", "routenames")) {
		var fields []string
		for _, column := range []string{"net", "mask", "gateway", "ifname"} {
			fields = append(fields, routes.Lookup("routename="+name, column))
		}
		if fields[0] != "" && fields[1] != "" {
			r.export("ROUTE_"+name, strings.Join(fields, ","))
		}
	}
}

// exportMonitoring reads noderes.monserver, which is "server,master": one machine
// by the names that the management node and the node know it by.
func (r *rendering) exportMonitoring() {
	server, master, _ := strings.Cut(r.value("noderes", "monserver"), ",")
	master = cmp.Or(master, server, r.master())
	serviceNode, _, _ := strings.Cut(r.value("noderes", "servicenode"), ",")
	if server = cmp.Or(server, serviceNode, master); server != "" {
		r.export("MONSERVER", server)
		r.export("MONMASTER", master)
	}
}

func (r *rendering) exportDisklessNetwork() {
	if r.value("nodetype", "arch") != "ppc64" {
		return
	}
	if method := cmp.Or(r.imageCell("osimage", "provmethod"), r.value("nodetype", "provmethod")); method != "netboot" && method != "statelite" {
		return
	}
	address := net.ParseIP(r.address(r.node))
	for _, row := range r.Inventory.Table("networks").Rows() {
		if network := (net.IPNet{IP: net.ParseIP(row["net"]), Mask: net.IPMask(net.ParseIP(row["mask"]).To4())}); address != nil && network.Contains(address) {
			r.exportAs("NETMASK", row["mask"], (*rendering).word)
			r.exportAs("GATEWAY", row["gateway"], (*rendering).word)
			return
		}
	}
}

func (r *rendering) exportClients() {
	clients, err := r.Inventory.Clients(r.node)
	if r.err = cmp.Or(r.err, err); clients == nil {
		return
	}
	var names []string
	for _, client := range clients {
		names = append(names, client.Name)
	}
	r.export("CFGCLIENTLIST", strings.Join(names, ","))
	for _, client := range clients {
		r.export("HASH"+client.Name+"roles", client.Roles)
	}
}

func (r *rendering) tabdump(name string) {
	const refused = "auditlog bootparams chain deps domain eventlog firmware hypervisor iscsi kvm_nodedata mac nics ipmi mp ppc " +
		"site websrv zvm statelite rack hosts prodkey switch node kit"
	table := r.Inventory.Table(name)
	if table.PerNode() || slices.ContainsFunc(strings.Fields(refused), func(start string) bool { return strings.HasPrefix(name, start) }) {
		return
	}
	rows, prefix := table.Rows(), strings.ToUpper(name)+"_LINE"
	r.exportAs(prefix+"S", strconv.Itoa(len(rows)), (*rendering).word)
	for i, row := range rows {
		var line strings.Builder
		for _, column := range dumpedColumns(name, table.Columns) {
			r.guard(column, row[column])
			line.WriteString(column + "=" + row[column] + "||")
		}
		r.export(prefix+strconv.Itoa(i+1), line.String()+"comments=")
		r.Private = r.Private || name == "passwd"
	}
}

// dumpedColumns leaves out comments. xCAT's scripts count on every column of
// networks, in its order, whichever the file has.
func dumpedColumns(table string, header []string) (columns []string) {
	if table == "networks" {
		columns = strings.Fields("netname net mask mgtifname gateway dhcpserver tftpserver nameservers ntpservers logservers " +
			"dynamicrange staticrange staticrangeincrement nodehostname ddnsdomain vlanid domain mtu disable")
	}
	for _, column := range header {
		if column != "comments" && !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns
}
