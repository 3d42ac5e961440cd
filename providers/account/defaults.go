package account

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"strings"

	"github.com/converge/converge/engine/host"
)

// defaults is what useradd chooses where it is not told.
type defaults struct {
	homes, shell string
	homePerm     host.Perm
	// ownGroup says that a user gets a group of its name, and not gid.
	ownGroup bool
	gid      int
}

func (s ShadowUtils) defaults(h *host.Reader) (defaults, error) {
	values := map[string]string{}
	for _, path := range []string{"/etc/login.defs", "/etc/default/useradd"} {
		settings, err := host.Parsed(h, s.root+path, parseSettings)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return defaults{}, err
		}
		maps.Copy(values, settings)
	}
	const usersGroup = 100
	return defaults{
		homes: cmp.Or(values["HOME"], "/home"), shell: values["SHELL"],
		homePerm: host.Perm(numberOr(values["HOME_MODE"], 8, 0o777&^numberOr(values["UMASK"], 8, 0o022))),
		ownGroup: strings.EqualFold(values["USERGROUPS_ENAB"], "yes"), gid: numberOr(values["GROUP"], 10, usersGroup),
	}, nil
}

// parseSettings reads lines of "KEY VALUE" or "KEY=VALUE".
func parseSettings(data []byte) (map[string]string, error) {
	values := map[string]string{}
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if end := strings.IndexAny(line, "= \t"); end > 0 && line[0] != '#' {
			values[line[:end]] = strings.Trim(line[end+1:], " \t\"")
		}
	}
	return values, nil
}
