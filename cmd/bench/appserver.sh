#!/usr/bin/env bash
# Times a no-change run of examples/appserver beside Puppet. Run it through
# .ci/in-container, as make bench-appserver does.
set -euo pipefail
[ "${CONVERGE_TEST_CONTAINER:-}" = 1 ] || { echo "this changes the whole system; use make bench-appserver" >&2; exit 1; }
bench=$(cd "$(dirname "$0")" && pwd)

cp -r "$bench/../../examples/appserver" /root/site
cd /root/site
echo benchmark-password | converge secret set db_password --recipient "$(converge secret keygen)"
converge apply >/dev/null
DEBIAN_FRONTEND=noninteractive apt-get install -qy puppet-agent hyperfine >/dev/null

mkdir -p /root/copies /etc/facter
cp --parents /home/oncall/.ssh/authorized_keys /etc/sudoers.d/admins /etc/nftables.conf /etc/notes/db_password \
	/srv/notes-origin/notes.py /etc/systemd/system/notes*.* /root/copies
echo 'facts: { blocklist: ["EC2", "GCE", "az_metadata", "cloud"] }' >/etc/facter/facter.conf

# With detailed exit codes, a run that changes anything fails the benchmark.
hyperfine --shell=none --warmup 1 --runs 7 \
	'converge apply --detailed-exitcode' \
	"puppet apply --detailed-exitcodes --no-report --log_level=warning $bench/appserver.pp"
