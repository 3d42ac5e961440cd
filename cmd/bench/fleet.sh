#!/usr/bin/env bash
# Times no-change runs of 50 resources over SSH, beside `ssh HOST true` and Ansible.
# Run it through .ci/in-container, as make bench-fleet does. The hosts are loopback
# addresses of one sshd, each with its own state directory.
set -euo pipefail
[ "${CONVERGE_TEST_CONTAINER:-}" = 1 ] || { echo "this changes the whole system; use make bench-fleet" >&2; exit 1; }
export LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive

apt-get update -q >/dev/null
apt-get install -qy --no-install-recommends openssh-server ansible-core hyperfine time >/dev/null 2>&1
systemctl disable --now ssh 2>/dev/null
mkdir -p /run/sshd /root/bench/programs
cd /root/bench
ssh-keygen -q -t ed25519 -N '' -f user
/usr/sbin/sshd -f /dev/null -oMaxStartups=200 -oAuthorizedKeysFile=/root/bench/user.pub -oPidFile=none
cat >/root/.bashrc <<'END'
address=${SSH_CONNECTION% *}
export CONVERGE_STATE_DIR=/root/bench/state/${address##* }
END

# The hosts share one copy of the program, which would otherwise fill the memory.
for i in $(seq 1000); do
	address=127.1.$((i / 250)).$((i % 250 + 1))
	printf 'Host h%d\n  HostName %s\n' "$i" "$address"
	mkdir -p "state/$address"
	ln -s ../../programs "state/$address/bin"
done >ssh_config
printf 'Host *\n  IdentityFile %s/user\n  UserKnownHostsFile %s/known_hosts\n' "$PWD" "$PWD" >>ssh_config
echo "127.1.* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >known_hosts

{
	echo 'node "h[1-1000]" {}'
	for i in $(seq 50); do printf 'file "f%d" {\n  content = "setting = %d\\n"\n  mode = "0640"\n}\n' "$i" "$i"; done
} >site.hcl
{
	echo '- {hosts: all, gather_facts: false, tasks: ['
	for i in $(seq 50); do printf '  {copy: {dest: "%s/{{ inventory_hostname }}-%d", content: "setting = %d\\n", mode: "0640"}},\n' "$PWD" "$i" "$i"; done
	echo ']}'
} >site.yml
printf '[defaults]\ninterpreter_python = /usr/bin/python3\n[ssh_connection]\npipelining = true\nssh_args = -F %s/ssh_config -o ControlMaster=auto -o ControlPersist=60s\n' "$PWD" >ansible.cfg

apply='converge apply --ssh-config ssh_config --nodes'
$apply h1 >/dev/null
$apply all >/dev/null

# OpenSSH's default key exchange is costlier than the one that converge agrees on, so time both.
each_host="seq -f 'h%g' 100 | xargs -P 64 -I HOST ssh -F ssh_config"
hyperfine --runs 5 "$apply 'h[1-100]' --detailed-exitcode" "$each_host HOST true" \
	"$each_host -oKexAlgorithms=curve25519-sha256 HOST true"
hyperfine --warmup 1 --runs 2 "$apply 'h[1-3]' --detailed-exitcode" 'ansible-playbook -i h1,h2,h3 site.yml'
# shellcheck disable=SC2086
/usr/bin/time -f '1,000 hosts: %e s, and %M KiB in the controller' $apply all --detailed-exitcode >/dev/null
