//go:build system

package processes_test

import (
	"strings"
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
)

func TestANoChangeRunStartsFewProcesses(t *testing.T) {
	resourcetest.InContainer(t)
	s := resourcetest.NewSite(t, nil, resourcetest.Files{"site.hcl": `
package "p" {
  for_each = range(200)
  name     = "made-up-${each.key}"
}
user "u" {
  for_each = range(100)
  name     = "user${each.key}"
  shell    = "/bin/sh"
}
service "s" {
  for_each = range(50)
  name     = "idle@${each.key}"
  action   = ["enable", "start"]
}`})
	s.Sh(`apt-get update -q; apt-get install -qy strace
for i in $(seq 0 199); do
	mkdir -p p$i/DEBIAN
	printf 'Package: made-up-%s\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' $i > p$i/DEBIAN/control
	dpkg-deb -Znone --build p$i
done
dpkg --force-unsafe-io --install p*.deb
for i in $(seq 0 99); do useradd --shell /bin/sh user$i; done
printf '[Service]\nExecStart=/bin/sleep 1d\n[Install]\nWantedBy=multi-user.target\n' > /etc/systemd/system/idle@.service
systemctl enable --now $(seq -f 'idle@%g' 0 49)`)

	s.Sh("strace -f -z -e trace=execve -e signal=none -qq -o trace converge apply --detailed-exitcode")
	started := strings.Count(s.Read("trace"), "execve(") - 1
	if t.Logf("started %d", started); started < 1 || started > 5 {
		t.Errorf("the run started %d processes:\n%s", started, s.Read("trace"))
	}
}
