//go:build system

package hpc_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/converge/converge/examples/internal/container"
)

func TestRollout(t *testing.T) {
	e := container.Copy(t)
	nodes := strings.Fields(e.Sh("converge nodes all"))
	hosts := e.StartHosts(nodes...)
	flags := []string{hosts.Flag(), "--set=hpc.root=" + hosts.Dir + "/roots/{node}"}
	apply := func(more ...string) []string { return append(more, flags...) }
	// The program goes out first, so that the deadline below is ample on a busy machine.
	e.Command("exec", hosts.Flag(), "--nodes=all", "--", "true").OK()

	hosts.Stop("cn03")
	hosts.Hang("cn07")
	hosts.Configure("ConnectTimeout 600")
	var want []string
	for _, node := range nodes {
		outcome := map[string]string{"cn03": "down", "cn07": "timed_out"}[node]
		want = append(want, fmt.Sprint(node, " ", cmp.Or(outcome, "succeeded")))
	}
	first := e.Converge(apply("--nodes=all", "--batch=6", "--timeout=15s")...).Fails("connection refused", "timed out after 15s", "2 of 13 nodes")
	wantOutcomes(t, first, want...)

	hosts.Stop("cn07")
	hosts.Start("cn07")
	hosts.Start("cn03")
	wantOutcomes(t, e.Converge(apply("--nodes=all", "--retry-failed")...).OK(), "cn03 succeeded", "cn07 succeeded")
	e.Converge(apply("--nodes=all", "--why-run")...).Unchanged()
	e.Converge(apply("--nodes=all")...).Unchanged()

	// Each node renders, from its own rows, what the controller does from all.
	e.Sh("converge mypostscript all --out ../scripts")
	for _, node := range nodes {
		e.Sh(fmt.Sprintf("cmp ../scripts/mypostscript.%s %s/roots/%[1]s/xcatpost/mypostscript", node, hosts.Dir))
	}
	if others := e.Sh("cat " + hosts.Dir + "/cn01/sites/*/.tables/postscripts.csv"); strings.Contains(others, "frontend") || !strings.Contains(others, "xcatdefaults") {
		t.Errorf("cn01 was sent these rows:\n%s", others)
	}

	ran := func(node, script string) string {
		return e.Sh(fmt.Sprintf("grep -c 'start\\.\\.: %s' %s/roots/%s/var/log/xcat/xcat.log", script, hosts.Dir, node))
	}
	wantOutcomes(t, e.Command("updatenode", apply("cn01,cn02", "-P", "setuptime", "--fanout=1")...).OK(), "cn01 succeeded", "cn02 succeeded")
	e.Command("updatenode", apply("cn02")...).OK()
	if got := ran("cn01", "setuptime") + ran("cn01", "markready") + ran("cn02", "setuptime") + ran("cn02", "markready") + ran("cn03", "setuptime"); got != "21321" {
		t.Errorf("the scripts ran %s times", got)
	}
	e.Command("updatenode", apply("cn01", "-P", "nosuchscript")...).Fails("nosuchscript")
	e.Converge(apply("--nodes=all")...).Unchanged()
}
