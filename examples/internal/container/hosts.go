package container

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Hosts is real OpenSSH servers, one for each loopback address. They share the
// container's files, but each has its own host key and state directory.
type Hosts struct {
	// Dir has the keys, ssh_config, known_hosts and, by host, the state directories.
	Dir string

	example Example
	address map[string]string
	servers map[string]*exec.Cmd
}

// StartHosts installs sshd, and starts a server for each name. root can log in.
func (e Example) StartHosts(names ...string) *Hosts {
	e.t.Helper()
	h := &Hosts{Dir: filepath.Join(filepath.Dir(e.Dir), "hosts"), example: e, address: map[string]string{}, servers: map[string]*exec.Cmd{}}
	e.Sh(`test -x /usr/sbin/sshd || {
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends openssh-server sudo
	systemctl disable --now ssh
}
mkdir -p /run/sshd ` + h.Dir + `; cd ` + h.Dir + `; ssh-keygen -q -t ed25519 -N '' -f user; chmod 644 user.pub`)
	config := ""
	for i, name := range names {
		h.address[name] = fmt.Sprintf("127.0.1.%d", i+1)
		e.Sh(fmt.Sprintf(`cd %s; ssh-keygen -q -t ed25519 -N '' -f %[2]s.key; echo "[%[3]s]:2222 $(cat %[2]s.key.pub)" >> known_hosts`, h.Dir, name, h.address[name]))
		config += fmt.Sprintf("Host %s\n  HostName %s\n", name, h.address[name])
		h.Start(name)
	}
	e.Write(h.Dir+"/names", config)
	h.Configure("")
	return h
}

// Configure writes ssh_config, with first at its start, and returns the flag that names it.
func (h *Hosts) Configure(first string) string {
	h.example.Write(h.Dir+"/ssh_config", strings.ReplaceAll(first+`
Host *
  Include HOSTS/names
Match final all
  Port 2222
  IdentityFile HOSTS/user
  UserKnownHostsFile HOSTS/known_hosts
`, "HOSTS", h.Dir))
	return h.Flag()
}

// Flag returns the --ssh-config flag.
func (h *Hosts) Flag() string { return "--ssh-config=" + h.Dir + "/ssh_config" }

// Address returns a host's address.
func (h *Hosts) Address(name string) string { return h.address[name] }

// Start starts a host's server, and waits until it listens.
func (h *Hosts) Start(name string) {
	t := h.example.t
	t.Helper()
	log := filepath.Join(h.Dir, name+".log")
	_ = os.Remove(log)
	cmd := exec.Command("/usr/sbin/sshd", "-D", "-E", log, "-f", "/dev/null", "-h", filepath.Join(h.Dir, name+".key"),
		"-oListenAddress="+h.address[name]+":2222", "-oPidFile=none", "-oStrictModes=no", "-oPasswordAuthentication=no",
		"-oAuthorizedKeysFile="+h.Dir+"/user.pub", "-oSetEnv=CONVERGE_STATE_DIR="+filepath.Join(h.Dir, name))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	h.servers[name] = cmd
	t.Cleanup(func() { h.Stop(name) })
	h.example.Sh("for try in $(seq 500); do grep -qs listening " + log + " && exit; sleep 0.02; done; false")
}

// Stop ends a host's server, so that the host is down.
func (h *Hosts) Stop(name string) {
	if cmd := h.servers[name]; cmd != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		delete(h.servers, name)
	}
}

// Hang makes a host accept connections and say nothing.
func (h *Hosts) Hang(name string) { _ = h.servers[name].Process.Signal(syscall.SIGSTOP) }

// Logins counts those that a host has accepted since it was started.
func (h *Hosts) Logins(name string) int {
	return strings.Count(h.example.Read(filepath.Join(h.Dir, name+".log")), "Accepted publickey")
}
