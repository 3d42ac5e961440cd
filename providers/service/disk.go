package service

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
)

const (
	localDir   = "/etc/systemd/system"
	runtimeDir = "/run/systemd/system"
	initDir    = "/etc/init.d"
	maskTarget = "/dev/null"
)

// UnitPath returns where the administrator's file for a unit goes.
func UnitPath(unit Name) string { return localDir + "/" + string(unit) }

// DropInPath returns where a drop-in of a unit goes. name ends in .conf.
func DropInPath(unit Name, name string) string { return UnitPath(unit) + ".d/" + name }

// IsMask reports whether file masks the unit that it is named after.
func IsMask(file host.Info) bool { return file.Target == maskTarget }

// unitFiles is what is on disk for a unit, predictions included.
type unitFiles struct {
	// main is the unit file that wins, or else an init script.
	main    host.Info
	dropIns []host.Info
}

func (s Systemd) files(h *host.Reader, unit Name) (files unitFiles, err error) {
	var candidates []string
	for _, name := range unit.fileNames() {
		for _, dir := range []string{localDir, runtimeDir, "/usr/local/lib/systemd/system", "/lib/systemd/system", "/usr/lib/systemd/system"} {
			candidates = append(candidates, dir+"/"+string(name))
		}
		dir := s.root + DropInPath(name, "")
		entries, err := h.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return files, err
		}
		for _, entry := range entries {
			if info, err := h.Find(dir + entry); err == nil && strings.HasSuffix(entry, ".conf") && entry[0] != '.' {
				files.dropIns = append(files.dropIns, info)
			}
		}
	}
	if script, isService := strings.CutSuffix(string(unit), ".service"); isService {
		candidates = append(candidates, initDir+"/"+script)
	}
	for _, path := range candidates {
		if files.main, err = h.Find(s.root + path); err != nil || files.main.Exists() {
			break
		}
	}
	return files, err
}

// reconcile corrects a report by the files. systemd answers from what it read
// at the last daemon-reload, and in why-run the files are only predicted.
func (s Systemd) reconcile(h *host.Reader, r report, status *Status) error {
	files, err := s.files(h, r.id)
	if err != nil {
		return err
	}
	loaded, err := h.Find(s.root + r.fragment)
	if err != nil {
		return err
	}
	status.Stale = s.stale(h, r, files)
	appeared := !status.Exists && files.main.Exists()
	vanished := r.fragment != "" && !loaded.Exists()
	switch {
	case appeared, vanished, files.main.Predicted, status.Stale && r.file == Static, IsMask(files.main) && !status.IsMasked():
		status.Exists, status.Path = files.main.Exists(), ""
		if status.Exists {
			status.Path = strings.TrimPrefix(files.main.Path, s.root)
		}
		status.File, err = s.fileState(h, status, files)
	case strings.Contains(r.source, "/init.d/"):
		status.File, err = s.scriptState(h, filepath.Base(r.source))
	case (r.file == Enabled || r.file == Disabled) && !r.aliased:
		status.File, err = s.linkState(h, r.id)
	}
	return err
}

// fileState works out what systemd will say of files that it has not read.
func (s Systemd) fileState(h *host.Reader, status *Status, files unitFiles) (FileState, error) {
	switch dir := filepath.Dir(status.Path); {
	case !status.Exists:
		return "", nil
	case IsMask(files.main) && dir == runtimeDir:
		return MaskedRuntime, nil
	case IsMask(files.main):
		return Masked, nil
	case filepath.Base(dir) == "init.d":
		return s.scriptState(h, filepath.Base(status.Path))
	}
	keys, err := settingKeys(h, files.paths()...)
	if errors.Is(err, host.ErrUnknown) {
		return s.linkState(h, status.ID)
	}
	status.CanReload = keys["ExecReload"]
	if err != nil || !slices.ContainsFunc([]string{"WantedBy", "RequiredBy", "UpheldBy", "Alias"}, func(key string) bool { return keys[key] }) {
		return Static, err
	}
	return s.linkState(h, status.ID)
}

func (f unitFiles) paths() []string {
	paths := []string{f.main.Path}
	for _, dropIn := range f.dropIns {
		paths = append(paths, dropIn.Path)
	}
	return paths
}

// linkState reports whether another unit pulls this one in.
func (s Systemd) linkState(h *host.Reader, unit Name) (FileState, error) {
	wanted, err := host.Cached(h, "wanted units", func() (map[Name]bool, error) {
		wanted := map[Name]bool{}
		for _, kind := range []string{"wants", "requires", "upholds"} {
			links, err := h.Glob(s.root + localDir + "/*." + kind + "/*")
			if err != nil {
				return nil, err
			}
			for _, link := range links {
				wanted[Name(filepath.Base(link))] = true
			}
		}
		return wanted, nil
	})
	return enabledIf(wanted[unit]), err
}

// scriptState is linkState for an init script, which systemd calls generated.
func (s Systemd) scriptState(h *host.Reader, script string) (FileState, error) {
	links, err := h.Glob(s.root + "/etc/rc[2-5].d/S[0-9][0-9]" + strings.ReplaceAll(script, `\`, `\\`))
	return enabledIf(len(links) > 0), err
}

func enabledIf(enabled bool) FileState {
	if enabled {
		return Enabled
	}
	return Disabled
}
