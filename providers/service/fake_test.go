package service

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/converge/converge/engine/host"
)

// replayScript answers `systemctl show` from one recorded file a unit.
const replayScript = `#!/bin/sh
shift 3
echo "$*" >>"$RECORDED/calls"
for unit; do
	case $unit in
	*\**) cat "$RECORDED/worker@a.service" ;;
	www.service) cat "$RECORDED/web.service" ;;
	*) cat "$RECORDED/$unit" 2>/dev/null || sed "s/absent.service/$unit/" "$RECORDED/absent.service" ;;
	esac
	echo
done`

// machine is the units of testdata/show-252.txt, with their files under a
// temporary root.
type machine struct {
	*host.Host
	Systemd
	t        *testing.T
	recorded string
}

func recording(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/show-252.txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func newMachine(t *testing.T, units ...Name) machine {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := machine{host.New(root, root), Systemd{Units: slices.Values(units), root: root}, t, root + "/recorded"}
	m.write("/bin/systemctl", replayScript)
	t.Setenv("PATH", root+"/bin:"+os.Getenv("PATH"))
	t.Setenv("RECORDED", m.recorded)
	for block := range strings.SplitSeq(recording(t), "\n\n") {
		r := parseShow(block)[0]
		m.write("/recorded/"+string(r.id), strings.TrimSpace(block)+"\n")
		if r.load == "masked" {
			m.write("/lib/systemd/system/"+string(r.id), installable)
			m.link(r.fragment, maskTarget)
		} else if r.fragment != "" {
			m.write(r.fragment, installable)
		}
	}
	m.link(localDir+"/multi-user.target.wants/web.service", "/lib/systemd/system/web.service")
	m.link(localDir+"/multi-user.target.wants/worker@a.service", "/lib/systemd/system/worker@.service")
	return m
}

const installable = "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"

func (m machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m machine) write(path, text string) {
	m.must(os.MkdirAll(filepath.Dir(m.root+path), 0o755))
	m.must(os.WriteFile(m.root+path, []byte(text), 0o755))
}

func (m machine) link(path, target string) {
	m.must(os.MkdirAll(filepath.Dir(m.root+path), 0o755))
	m.must(os.Symlink(target, m.root+path))
}

func (m machine) predictFile(path, text string) {
	m.Host.Predict(host.Created(m.Reader().Fresh(m.root+path, host.Regular), host.Bytes([]byte(text))))
}

func (m machine) predict(verb Verb, unit Name) {
	effects, err := m.Systemd.Predict(m.Reader(), Request{Verb: verb, Unit: m.status(unit)})
	m.must(err)
	m.Host.Predict(effects...)
}

func (m machine) status(unit Name) Status {
	m.t.Helper()
	status, err := m.Status(m.t.Context(), m.Reader(), unit)
	m.must(err)
	return status
}

// queried returns the number of units in each query so far.
func (m machine) queried() []int {
	calls, err := os.ReadFile(m.recorded + "/calls")
	m.must(err)
	var sizes []int
	for call := range strings.Lines(string(calls)) {
		sizes = append(sizes, len(strings.Fields(call)))
	}
	return sizes
}
