package packages

import (
	"errors"
	"strings"

	"github.com/converge/converge/engine/host"
)

// Where dnf 4 and dnf 5 keep their version locks.
const (
	lockList = "/etc/dnf/plugins/versionlock.list"
	lockTOML = "/etc/dnf/versionlock.toml"
)

// parseVersionLocks returns the names that either file locks. dnf 4 writes
// NAME-EPOCH:VERSION-RELEASE.*, and dnf 5 a table with name = "NAME". Entries
// that exclude one version ("!" or "!=") are not locks.
func parseVersionLocks(text string) (locked []string) {
	inTable := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		key, value, assigns := strings.Cut(line, "=")
		switch key, value = strings.TrimSpace(key), strings.Trim(value, ` "'`); {
		case line == "" || strings.ContainsAny(line[:1], "#!["):
		case key == "name" && assigns:
			locked, inTable = append(locked, value), true
		case key == "comparator" && value == "!=" && inTable:
			locked, inTable = locked[:len(locked)-1], false
		case !assigns:
			if parts := strings.Split(line, "-"); len(parts) > 2 {
				// Old lists put the epoch first.
				name := strings.Join(parts[:len(parts)-2], "-")
				locked = append(locked, name[strings.IndexByte(name, ':')+1:])
			}
		}
	}
	return locked
}

// requireVersionLock fails if dnf has no versionlock command.
func requireVersionLock(h *host.Reader) error {
	for _, pattern := range []string{"/usr/bin/dnf5", "/usr/lib/python3*/*-packages/dnf-plugins/versionlock.py"} {
		if found, err := h.Glob(pattern); len(found) > 0 || err != nil {
			return err
		}
	}
	return errors.New("locking needs dnf's versionlock plugin, which is not installed; declare the package python3-dnf-plugin-versionlock first")
}
