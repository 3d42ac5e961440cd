package xcat

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/converge/converge/engine/inventory"
)

// tokenAt returns the token that text starts with, or nil, and what follows it.
func (t *Template) tokenAt(text string) (found token, rest string, err error) {
	if after, ok := strings.CutPrefix(text, "$"); ok {
		// Unlike in xCAT, $NODEROUTENAMES is not $NODE and some text.
		rest = strings.TrimLeft(after, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
		return variable(after[:len(after)-len(rest)]), rest, nil
	}
	inside, rest, ok := cutToken(text, "#", "#")
	if !ok {
		return nil, text, nil
	}
	switch kind, arguments, _ := strings.Cut(inside, ":"); kind {
	case "TABLE":
		found, err = t.tableToken(arguments)
	case "Subroutine":
		found, err = t.subroutineToken(arguments)
	default:
		found = t.flag(inside)
	}
	if err != nil {
		err = fmt.Errorf("#%s#: %w", inside, err)
	}
	return found, rest, err
}

func variable(name string) token {
	switch name {
	case "NODE":
		return func(r *rendering) { r.word(r.node) }
	case "NTYPE":
		return func(r *rendering) { r.word(r.nodeType()) }
	case "NSETSTATE":
		return func(r *rendering) { r.word(r.state()) }
	case "ENABLESSHBETWEENNODES":
		return func(r *rendering) { r.quoted(r.sshBetweenNodes()) }
	case "ZONENAME":
		return func(r *rendering) { r.quoted(r.zone()) }
	case "MACADDRESS":
		return func(r *rendering) { r.word(macOf(r.node, r.value("mac", "mac"))) }
	}
	return nil
}

func (t *Template) flag(name string) token {
	switch name {
	case "IPADDR":
		return func(r *rendering) { r.word(r.address(r.node)) }
	case "MASTER_IP_ADDR":
		return func(r *rendering) { r.word(r.address(r.master())) }
	case "SITE_TABLE_ALL_ATTRIBS_EXPORT":
		return t.once((*rendering).exportSite)
	case "ROUTES_VARS_EXPORT":
		return (*rendering).exportRoutes
	case "MONITORING_VARS_EXPORT":
		return (*rendering).exportMonitoring
	case "OSIMAGE_VARS_EXPORT":
		return (*rendering).exportImage
	case "NETWORK_FOR_DISKLESS_EXPORT":
		return (*rendering).exportDisklessNetwork
	case "CFGMGTINFO_EXPORT":
		return (*rendering).exportClients
	case "INCLUDE_POSTSCRIPTS_LIST":
		return func(r *rendering) { r.list(Postscripts) }
	case "INCLUDE_POSTBOOTSCRIPTS_LIST":
		return func(r *rendering) { r.list(Postbootscripts) }
	case "VLAN_VARS_EXPORT", "KITCOMP_DEPLOY_PARAMS_EXPORT", "AIX_ROOT_PW_VARS_EXPORT", "CLOUDINFO_EXPORT":
		return func(*rendering) {} // As on a Linux server without those add-ons.
	}
	return nil
}

func (t *Template) tableToken(arguments string) (token, error) {
	fields := strings.Split(arguments, ":")
	if len(fields) != 3 {
		return nil, errors.New("write #TABLE:table:$NODE:column#")
	}
	name, key, column := fields[0], fields[1], fields[2]
	switch table := t.Inventory.Table(name); {
	case key == "$NODE" || key == "THISNODE":
		return func(r *rendering) { r.quoted(r.tableValue(name, column)) }, nil
	case table.PerNode() || !strings.Contains(key, "="):
		return nil, errors.New("the key must be $NODE or, in a table that is not about nodes, column=value")
	default:
		return t.once(func(r *rendering) {
			value := table.Lookup(key, column)
			r.guard(column, value)
			if name == "site" {
				r.guard(table.Lookup(key, "key"), value)
			}
			r.Private = r.Private || name == "passwd"
			r.quoted(value)
		}), nil
	}
}

// tableValue is value with xCAT's defaults for the servers of a node.
func (r *rendering) tableValue(table, column string) string {
	value := r.value(table, column)
	if table == "noderes" && value == "" && (column == "xcatmaster" || column == "nfsserver" || column == "tftpserver") {
		return r.master()
	}
	return value
}

func (t *Template) subroutineToken(arguments string) (token, error) {
	// The name's own colons come in pairs.
	cut := strings.Index(strings.ReplaceAll(arguments, "::", "__"), ":")
	if cut <= 0 {
		return nil, errors.New("write #Subroutine:name:argument#, such as #Subroutine:rack_of:$NODE#")
	}
	name, argument := arguments[:cut], arguments[cut+1:]
	own := map[string]string{"xCAT::Template::enablesshbetweennodes": "ENABLESSHBETWEENNODES", "xCAT::Postage::getnodesetstate": "NSETSTATE"}
	if found := variable(own[name]); found != nil {
		return found, nil
	}
	function, err := t.Function(name[strings.LastIndex(name, ":")+1:])
	return func(r *rendering) {
		result, secret, err := function(r.node, strings.ReplaceAll(argument, "$NODE", r.node))
		if secret {
			r.Private, r.Secrets = true, append(r.Secrets, result)
		}
		r.Text, r.err = append(r.Text, result...), cmp.Or(r.err, err)
	}, err
}

// guard notes a value that comes from a column of passwords.
func (r *rendering) guard(column, value string) {
	if value != "" && inventory.IsSecret(column) {
		r.Private, r.Secrets = true, append(r.Secrets, value)
	}
}
