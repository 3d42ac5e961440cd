package inventory

import (
	"maps"
	"slices"
	"strings"
)

// An excerpt has two tables of its own, with what follows from the rows that it
// leaves out. The second is the same for every node.
const (
	ownNotes    = "converge_node"
	sharedNotes = "converge_tests"
)

// excerpt is what those two tables say.
type excerpt struct {
	node      string
	addresses map[string]string
	clients   []Client
	// meeting has the nodes that meet each lasting condition.
	meeting map[string]set
}

// sharedFiles is what all excerpts are made from.
type sharedFiles struct {
	files map[string][]byte
	// rows has, by table, all the rows of each node or group.
	rows map[string]map[string][]row
}

// Excerpt returns the table files, by base name, that give a node the values,
// groups and mypostscript that it has here: its own and its groups' rows,
// nodelist, and the tables that are not per node. Of those that hold passwords
// it has only what [Inventory.Disclose] names. It is nil without tables.
//
// It is safe for concurrent use. Excerpts share bytes, so the caller must not
// modify them.
func (inv *Inventory) Excerpt(node string) (map[string][]byte, error) {
	if inv.byName == nil {
		return nil, nil
	}
	shared, err := inv.shared()
	if err != nil {
		return nil, err
	}
	files := maps.Clone(shared.files)
	keys := slices.Concat([]string{node, DefaultsRow}, inv.nodes[node])
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for name, byKey := range shared.rows {
		var rows []row
		for _, key := range keys {
			rows = append(rows, byKey[key]...)
		}
		files[name+".csv"] = inv.byName[name].dump(rows)
	}
	files[ownNotes+".csv"], err = inv.notesOn(node)
	return files, err
}

// DefaultsRow is the row of the postscripts table that is for every node.
const DefaultsRow = "xcatdefaults"

func (inv *Inventory) notesOn(node string) ([]byte, error) {
	master, err := inv.Master(node)
	if err != nil {
		return nil, err
	}
	address, err := inv.Address(master)
	if err != nil {
		return nil, err
	}
	notes := []row{{cells: []string{"node", node, ""}}, {cells: []string{"address", master, address}}}
	clients, err := inv.Clients(node)
	for _, client := range clients {
		notes = append(notes, row{cells: []string{"client", client.Name, client.Roles}})
	}
	return dumpNotes(notes), err
}

func dumpNotes(notes []row) []byte {
	return (&Table{Columns: []string{"kind", "name", "value"}}).dump(notes)
}

func (inv *Inventory) makeSharedFiles() (sharedFiles, error) {
	shared := sharedFiles{map[string][]byte{}, map[string]map[string][]row{}}
	for name, t := range inv.byName {
		switch {
		case t.PerNode() && name != nodelist:
			shared.rows[name] = map[string][]row{}
			for _, r := range t.rows {
				shared.rows[name][r.cells[t.key]] = append(shared.rows[name][r.cells[t.key]], r)
			}
		case t.HoldsSecrets() && name != nodelist:
			rows, err := inv.disclosedRows(t)
			if err != nil {
				return shared, err
			}
			shared.files[name+".csv"] = t.dump(rows)
		default:
			shared.files[name+".csv"] = t.dump(t.rows)
		}
	}
	var notes []row
	for _, c := range inv.lasting {
		r := resolver{inv: inv}
		if notes = append(notes, row{cells: []string{"test", c.text, strings.Join(r.resolve(c).sorted(), ",")}}); r.err != nil {
			return shared, r.err
		}
	}
	shared.files[sharedNotes+".csv"] = dumpNotes(notes)
	return shared, nil
}

func (inv *Inventory) readExcerpt() {
	if inv.Table(ownNotes) == nil {
		return
	}
	inv.excerpt = &excerpt{addresses: map[string]string{}, meeting: map[string]set{}}
	for _, note := range append(inv.Table(ownNotes).Rows(), inv.Table(sharedNotes).Rows()...) {
		switch name, value := note["name"], note["value"]; note["kind"] {
		case "node":
			inv.excerpt.node = name
		case "address":
			inv.excerpt.addresses[name] = value
		case "client":
			inv.excerpt.clients = append(inv.excerpt.clients, Client{name, value})
		case "test":
			inv.excerpt.meeting[name] = set{}
			for node := range strings.SplitSeq(value, ",") {
				inv.excerpt.meeting[name][node] = true
			}
		}
	}
	delete(inv.byName, ownNotes)
	delete(inv.byName, sharedNotes)
}

// withheld reports whether the tables are an excerpt that may lack a node's rows.
func (inv *Inventory) withheld(node, table string) bool {
	return inv.excerpt != nil && node != inv.excerpt.node && table != nodelist
}
