//go:build system

package hpc_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/examples/internal/container"
)

const pairSite = `
node "a,b" {}
file "who" {
  content = host::output("echo ${node.name} $(id -un)")
}
`

func wantOutcomes(t *testing.T, result resourcetest.Result, want ...string) resourcetest.Result {
	t.Helper()
	if diff := cmp.Diff(want, container.Outcomes(result)); diff != "" {
		t.Fatalf("outcomes (-want +got):\n%s\n%s", diff, result.Text())
	}
	return result
}

func TestTheProgramIsSentOnceAndWhyRunLeavesNothing(t *testing.T) {
	e := container.New(t, resourcetest.Files{"site.hcl": pairSite})
	hosts := e.StartHosts("a", "b")
	e.Converge(hosts.Flag(), "--nodes=all", "--why-run").OK().Says("+a root", "+b root")
	e.Sh("test ! -e " + hosts.Dir + "/a; for try in $(seq 100); do ls -d /tmp/tmp.* /tmp/converge-site-* | grep -q . || exit 0; sleep 0.05; done; false")

	wantOutcomes(t, e.Converge(hosts.Flag(), "--nodes=all").OK(), "a succeeded", "b succeeded")
	const program = "/a/bin/converge-*"
	sent := e.Sh("cmp /usr/local/bin/converge " + hosts.Dir + program + "; stat -c '%i %a' " + hosts.Dir + program)
	e.Converge(hosts.Flag(), "--nodes=all").Unchanged()
	if again := e.Sh("stat -c '%i %a' " + hosts.Dir + program); again != sent || hosts.Logins("a") != 3 {
		t.Errorf("the program was %s and is %s, after %d logins in 3 runs", sent, again, hosts.Logins("a"))
	}
}

func TestJumpHostAgentAndSudo(t *testing.T) {
	e := container.New(t, resourcetest.Files{"site.hcl": pairSite})
	hosts := e.StartHosts("a", "b", "gate")
	e.Sh(`useradd --create-home --password '*' --shell /bin/bash admin; echo 'echo noise from a profile' > ~admin/.bashrc
cd ` + hosts.Dir + `; ssh-agent -a agent.socket | sed -n 's/^SSH_AGENT_PID=\([0-9]*\).*/\1/p' > agent.pid
SSH_AUTH_SOCK=agent.socket ssh-add user; ssh-keygen -p -N passphrase -f user`)
	defer e.Sh("kill $(cat " + hosts.Dir + "/agent.pid)")
	flag := hosts.Configure("Host a b\n  ProxyJump root@gate\n  User admin")

	e.Converge(flag, "--nodes=all", "--sudo").Fails("the jump host root@gate: no key was accepted", "ssh-add")
	t.Setenv("SSH_AUTH_SOCK", hosts.Dir+"/agent.socket")
	e.Converge(flag, "--nodes=all", "--sudo").Fails("sudo: a password is required")
	e.Sh("echo 'admin ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/admin")
	before := hosts.Logins("gate")
	e.Converge(flag, "--nodes=all", "--sudo").OK()
	if got := e.Sh("cat " + hosts.Dir + "/b/sites/*/who"); got != "b root" || hosts.Logins("gate") != before+1 {
		t.Errorf("the file holds %q, after %d logins to the jump host", got, hosts.Logins("gate")-before)
	}
	flag = hosts.Configure("Host a\n  ProxyCommand ssh -F HOSTS/ssh_config -W %h:%p gate")
	e.Converge(flag, "--nodes=a").Unchanged()
}

func TestHostKeys(t *testing.T) {
	e := container.New(t, resourcetest.Files{"site.hcl": pairSite})
	hosts := e.StartHosts("a", "b")
	e.Sh("cd " + hosts.Dir + `; echo "[` + hosts.Address("b") + `]:2222 $(cat a.key.pub)" > known_hosts`)
	refused := e.Converge(hosts.Flag(), "--nodes=all").Fails("host key is unknown", "ssh-keyscan", "host key has changed", "ssh-keygen -f")
	if wantOutcomes(t, refused, "a failed", "b failed"); hosts.Logins("a")+hosts.Logins("b") > 0 {
		t.Error("it logged in")
	}
	wantOutcomes(t, e.Converge(hosts.Configure("StrictHostKeyChecking accept-new"), "--nodes=all"), "a succeeded", "b failed")
	e.Converge(hosts.Configure(""), "--nodes=a").Unchanged()
}

func TestAnotherArchitecture(t *testing.T) {
	e := container.New(t, resourcetest.Files{"site.hcl": pairSite})
	hosts := e.StartHosts("a")
	e.Sh(`printf '#!/bin/sh\necho Linux riscv64\n' > /usr/local/sbin/uname; chmod +x /usr/local/sbin/uname`)
	defer e.Sh("rm /usr/local/sbin/uname")
	e.Converge(hosts.Flag(), "--nodes=a").Fails("needs converge for linux/riscv64")
	e.Sh("mkdir ../builds; { cat /usr/local/bin/converge; echo other; } > ../builds/converge-linux-riscv64")
	e.Converge(hosts.Flag(), "--nodes=a", "--node-programs=../builds").OK()
	e.Sh("cmp ../builds/* " + hosts.Dir + "/a/bin/*")
}

func TestTroubledNodesHoldUpNobody(t *testing.T) {
	e := container.New(t, resourcetest.Files{"site.hcl": `
node "slow,dropped,flooding,killed,well" {}
file "conf" {
  notifies "run" { resource = "execute[touch restarted]" }
}
execute "trouble" {
  live_stream = true
  command = {
    slow     = "sleep 600"
    dropped  = "kill -KILL $(ps -o ppid= -p $PPID); sleep 600"
    flooding = "yes; yes >&2"
    killed   = "kill -KILL $PPID"
    well     = "true"
  }[node.name]
}
execute "touch restarted" { action = "nothing" }`})
	hosts := e.StartHosts("slow", "dropped", "flooding", "killed", "well")
	e.Command("exec", hosts.Flag(), "--nodes=all", "--", "true").OK()
	result := e.Converge(hosts.Flag(), "--nodes=all", "--timeout=5s").Fails("the connection was lost", "killed by SIGKILL", "output is left out")
	wantOutcomes(t, result, "dropped failed", "flooding timed_out", "killed failed", "slow timed_out", "well succeeded")

	// A timeout or a lost connection stops the run as SIGTERM does.
	for _, node := range []string{"slow", "dropped", "flooding"} {
		e.Sh("for try in $(seq 200); do test -e " + hosts.Dir + "/" + node + "/sites/*/restarted && exit; sleep 0.05; done; false")
	}
	e.Sh("if pgrep -x yes || pgrep -fx 'sleep 600'; then false; fi")
}

func TestExec(t *testing.T) {
	e := container.New(t, resourcetest.Files{"other.hcl": pairSite})
	hosts := e.StartHosts("a", "b")
	e.Command("exec", hosts.Flag(), "--nodes=all", "other.hcl", "--", "printf", "<%s>", "it's $HOME", "-n").OK().Says("<it's $HOME><-n>")
	job := []string{hosts.Flag(), "--nodes=all", "--site=other.hcl", "--", "test $CONVERGE_NODE = b || test -e " + e.Path("mended")}
	wantOutcomes(t, e.Command("exec", append([]string{"--batch=1", "--max-failures=1"}, job...)...), "a failed", "b skipped")
	wantOutcomes(t, e.Command("exec", append([]string{"--retry-failed"}, job...)...), "a failed", "b succeeded")
	e.Write("mended", "")
	wantOutcomes(t, e.Command("exec", append([]string{"--retry-failed"}, job...)...).OK(), "a succeeded")
	wantOutcomes(t, e.Command("exec", append([]string{"--retry-failed"}, job...)...).OK())
}

func TestANodeDecryptsWithItsOwnKey(t *testing.T) {
	e := container.New(t, resourcetest.Files{"site.hcl": "node \"a\" {}\n" + `file "out" { content = secret("token") }`})
	hosts := e.StartHosts("a")
	e.Sh("echo swordfish | converge secret set token --recipient /etc/ssh/ssh_host_ed25519_key.pub")
	text := e.Converge(hosts.Flag(), "--nodes=a").OK().Text()
	if holders := e.Sh("grep -rl swordfish " + hosts.Dir + "/a"); !strings.HasSuffix(holders, "/out") || strings.Contains(holders+text, "\n"+hosts.Dir) || strings.Contains(text, "swordfish") {
		t.Errorf("the secret is in %s\n%s", holders, text)
	}
}
