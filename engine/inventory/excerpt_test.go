package inventory

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func excerptOf(t *testing.T, inv *Inventory, node string) files {
	t.Helper()
	excerpt, err := inv.Excerpt(node)
	if err != nil {
		t.Error(err)
	}
	texts := files{}
	for name, text := range excerpt {
		texts[strings.TrimSuffix(name, ".csv")] = string(text)
	}
	return texts
}

// knowledge is all that a node can learn from an inventory.
func knowledge(t *testing.T, inv *Inventory, node string) map[string]string {
	t.Helper()
	master, _ := inv.Master(node)
	known := map[string]string{
		"address": fmt.Sprint(inv.Address(master)), "clients": fmt.Sprint(inv.Clients(node)), "site": fmt.Sprint(inv.Site()),
		"defaults": valueOf(t, inv, DefaultsRow, "postscripts.postscripts"),
	}
	for _, name := range inv.TableNames() {
		for _, column := range inv.Table(name).Columns {
			known[name+"."+column] = fmt.Sprint(inv.Value(node, Attribute{name, column}))
		}
	}
	for _, nodeRange := range []string{"all", "power", "tested", "groups=~rack"} {
		known[nodeRange] = fmt.Sprint(inv.Select(nodeRange))
	}
	for _, other := range []string{"n1", "n2", "n3", "n7"} {
		known["groups of "+other] = fmt.Sprint(inv.Groups(other))
	}
	return known
}

func TestAnExcerptGivesItsNodeTheSameValues(t *testing.T) {
	build := func(tables files) *Inventory {
		inv := tables.mustLoad(t)
		declare(t, inv, "n7", "rack2")
		declare(t, inv, "noderes.installnic==eth0", "tested")
		return inv
	}
	whole := build(cluster())
	var wg sync.WaitGroup // all at once, for the race detector
	for _, node := range []string{"n1", "n2", "n7", "sn1"} {
		wg.Go(func() {
			if diff := cmp.Diff(knowledge(t, whole, node), knowledge(t, build(excerptOf(t, whole, node)), node)); diff != "" {
				t.Errorf("%s (-whole +excerpt):\n%s", node, diff)
			}
		})
	}
	wg.Wait()
}

func TestAnExcerptHasOnlyThePasswordsThatItsNodeNeeds(t *testing.T) {
	for _, tt := range []struct{ node, template, want string }{
		{"n1", "## tabdump(passwd)\n## #TABLE:passwd:key=ipmi:password#", "first-secret"},
		{"n3", "ROOT=#TABLE:passwd:key=system,username=root:password#", "rack-secret root-secret"},
		{"sn1", "tabdump(passwd)", "bmc-secret root-secret"},
	} {
		inv := cluster().mustLoad(t)
		inv.Disclose(func() ([]string, error) { return []string{tt.template}, nil })
		got := regexp.MustCompile(`\w+-secret`).FindAllString(fmt.Sprint(excerptOf(t, inv, tt.node)), -1)
		if slices.Sort(got); !cmp.Equal(strings.Fields(tt.want), got) {
			t.Errorf("%s gets %v, want %s", tt.node, got, tt.want)
		}
	}
}

func TestAnExcerptRefusesWhatItCannotKnow(t *testing.T) {
	inv := excerptOf(t, cluster().mustLoad(t), "n1").mustLoad(t)
	_, untested := inv.Select("nodetype.arch==x86_64")
	for _, err := range []error{untested, inv.CheckReadable("n2", "hosts")} {
		if err == nil || !strings.Contains(err.Error(), "only its own rows") {
			t.Errorf("the error is %v", err)
		}
	}
	if excerpt, err := New("").Excerpt("n1"); excerpt != nil || err != nil {
		t.Errorf("without tables, the excerpt is %v, %v", excerpt, err)
	}
}

func BenchmarkExcerptsOf1000NodesIn30000(b *testing.B) {
	var nodelist, macs strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&nodelist, "n%d,\"rack%d,compute\"\n", i, i/40)
		fmt.Fprintf(&macs, "n%d,%012x\n", i, i)
	}
	tables := cluster()
	tables["nodelist"], tables["mac"] = "#node,groups\n"+nodelist.String(), "#node,mac\n"+macs.String()
	for b.Loop() {
		inv := tables.mustLoad(b)
		for i := range 1000 {
			if _, err := inv.Excerpt(fmt.Sprint("n", i)); err != nil {
				b.Fatal(err)
			}
		}
	}
}
