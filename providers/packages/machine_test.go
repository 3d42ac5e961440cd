package packages

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/converge/converge/engine/host"
)

func recorded(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

// replay stands in for apt-cache, apt-get and rpm, with what they really printed.
const replay = `#!/bin/sh
echo "${0##*/} $*" >>"${0%/*}/log"
for last; do :; done
case "${0##*/} $*" in
rpm*) cat "$RECORDED/rpm-list" ;;
*" policy "*) cat "$RECORDED/policy" ;;
*" showpkg "*) cat "$RECORDED/showpkg-$last" ;;
*--simulate*" install -- web postfix app"*) cat "$RECORDED/simulate-install" ;;
*--simulate*" remove -- lib") cat "$RECORDED/simulate-remove" ;;
*--simulate*) ;;
*) exit 100 ;;
esac
`

// recordedMachine is a machine whose package files are predicted and whose tools
// are replayed, so that nothing of the real one shows.
type recordedMachine struct {
	*host.Host
	tb  testing.TB
	bin string
}

func newMachine(tb testing.TB) recordedMachine {
	tb.Helper()
	m := recordedMachine{host.New(tb.TempDir(), tb.TempDir()), tb, tb.TempDir()}
	testdata, err := filepath.Abs("testdata")
	for _, tool := range []string{"apt-cache", "apt-get", "rpm"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(m.bin, tool), []byte(replay), 0o755))
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Setenv("PATH", m.bin)
	tb.Setenv("RECORDED", testdata)
	for _, path := range []string{"/var/lib/dpkg", "/var/lib/apt", "/var/cache/apt", "/etc/apt", "/etc/dnf"} {
		m.remove(path)
	}
	m.put(dpkgStatus, recorded(tb, "status"))
	m.put(aptLists+"/example_Packages", "")
	m.put("/var/lib/rpm/rpmdb.sqlite", "database")
	return m
}

func (m recordedMachine) resolve(path string) string {
	info, err := m.Reader().Find(path)
	if err != nil {
		m.tb.Fatal(err)
	}
	return info.Path
}

func (m recordedMachine) remove(path string) { m.Predict(host.Removed(m.resolve(path))) }

func (m recordedMachine) put(path, text string) {
	path = m.resolve(path)
	m.Predict(host.Promised(path), host.Created(m.Reader().Fresh(path, host.Regular), host.Bytes([]byte(text))))
}

// commands returns the command lines that were run.
func (m recordedMachine) commands() []string {
	log, _ := os.ReadFile(filepath.Join(m.bin, "log"))
	return strings.FieldsFunc(string(log), func(c rune) bool { return c == '\n' })
}

// plan plans "ACTION NAME[=VERSION]..." as why-run does, and returns what it
// shows. "own" before it declares the lock action too.
func (m recordedMachine) plan(b Backend, line string) string {
	line, owns := strings.CutPrefix(line, "own ")
	fields := strings.Fields(line)
	r := Request{Action: Action(fields[0]), OwnsHolds: owns}
	for _, field := range fields[1:] {
		name, version, _ := strings.Cut(field, "=")
		name, file, _ := strings.Cut(name, "@")
		r.Packages = append(r.Packages, Wanted{name, version, file})
	}
	t, err := Plan(m.tb.Context(), m.Reader(), b, r)
	switch {
	case err != nil:
		return "error: " + err.Error()
	case t.Missing != nil:
		return "missing: " + t.Missing.Error()
	case len(t.Changes) == 0:
		return ""
	}
	m.Predict(t.Effects...)
	shown := strings.Join(append([]string{t.Summary()}, t.Notes()...), " | ")
	if t.Maybe() {
		return "maybe " + shown
	}
	return shown
}
