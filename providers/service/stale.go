package service

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
)

// stale reports whether a unit's files differ from what systemd has read.
func (s Systemd) stale(h *host.Reader, r report, files unitFiles) bool {
	for _, file := range files.predicted() {
		if read, ok := host.Assumed[readDigest](h, file.Path); !ok || read != digest(h, file) {
			return true
		}
	}
	if _, ok := host.Assumed[reloaded](h, ""); ok {
		return false
	}
	return s.missed(r, files) || slices.ContainsFunc(r.instances, func(instance report) bool {
		// An instance with a file of its own does not use the template's.
		return filepath.Base(instance.fragment) != string(instance.id) && s.missed(instance, files)
	})
}

// missed is NeedDaemonReload, and what that overlooks: a file that takes the
// place of a vendor's, and the first drop-in of a unit.
func (s Systemd) missed(r report, files unitFiles) bool {
	switch {
	case r.load == notFound:
		return files.main.Kind == host.Regular
	case r.load != "loaded" && r.load != "bad-setting":
		return false
	case r.needsReload:
		return true
	case files.main.Kind == host.Regular && filepath.Dir(files.main.Path) == s.root+localDir && isVendors(r.fragment):
		return true
	}
	return slices.ContainsFunc(files.dropIns, func(file host.Info) bool {
		return file.Kind == host.Regular && !slices.ContainsFunc(r.dropIns, func(read string) bool {
			return filepath.Base(read) == filepath.Base(file.Path) && !isVendors(read)
		})
	})
}

// isVendors reports whether a file in /etc would win over the one at path.
func isVendors(path string) bool {
	return slices.ContainsFunc([]string{"/lib/", "/usr/", runtimeDir + "/", "/run/systemd/generator/", "/run/systemd/generator.late/"}, func(dir string) bool {
		return strings.HasPrefix(path, dir)
	})
}

func (f unitFiles) predicted() []host.Info {
	return slices.DeleteFunc(append([]host.Info{f.main}, f.dropIns...), func(file host.Info) bool {
		return !file.Predicted || IsMask(file)
	})
}
