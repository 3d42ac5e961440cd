package packages

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/converge/converge/engine/host"
)

const rpmFormat = `%{NAME}\t%{EPOCHNUM}\t%{VERSION}\t%{RELEASE}\t%{ARCH}[\t%{PROVIDENAME}]\n`

// parseRPMs reads lines in rpmFormat. Each package is listed under its name and
// under NAME.ARCH, with every version of it that is installed.
func parseRPMs(output string, locked []string) *database {
	db := &database{manager: "dnf", packages: map[string]Package{}, providers: map[string][]string{}}
	for _, name := range locked {
		db.packages[name] = Package{Name: name, Held: true}
	}
	for line := range strings.Lines(output) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) < 5 {
			continue
		}
		name, epoch, version, release, arch := fields[0], fields[1]+":", fields[2], "-"+fields[3], "."+fields[4]
		full := strings.TrimPrefix(epoch, "0:") + version + release
		for _, key := range []string{name, name + arch} {
			spellings := append(db.packages[key].Spellings,
				version, version+release, version+release+arch, epoch+version, epoch+version+release, epoch+version+release+arch)
			db.packages[key] = Package{Name: key, Version: full, Status: Installed, Held: db.packages[name].Held, Spellings: spellings}
		}
		for _, virtual := range fields[5:] {
			db.providers[virtual] = append(db.providers[virtual], name)
		}
	}
	return db
}

// rpmListing is the last database that was read, and the files that it came from.
type rpmListing struct {
	sync.Mutex
	from []host.Info
	db   *database
}

// database runs rpm once, and again only after its files or the locks changed.
func (Dnf) database(ctx context.Context, h *host.Reader) (*database, error) {
	return host.Cached(h, "rpm", func() (*database, error) {
		stores, err := findAll(h, rpmFiles())
		if err != nil {
			return nil, err
		}
		locks, err := findAll(h, []string{lockList, lockTOML})
		if err != nil {
			return nil, err
		}
		last := host.Kept[rpmListing](h, "rpm")
		last.Lock()
		defer last.Unlock()
		from := slices.Concat(stores, locks)
		if len(stores) > 0 && slices.Equal(from, last.from) {
			return last.db, nil
		}
		result, err := h.Query(ctx, Settings{}.command(nil, "rpm", "--query", "--all", "--nodigest", "--nosignature", "--queryformat", rpmFormat))
		if err != nil {
			return nil, err
		}
		var locked []string
		for _, file := range locks {
			text, err := h.ReadFile(file.Path)
			if err != nil && !errors.Is(err, host.ErrUnknown) {
				return nil, err
			}
			locked = append(locked, parseVersionLocks(string(text))...)
		}
		last.from, last.db = from, parseRPMs(string(result.Stdout), locked)
		return last.db, nil
	})
}

// rpmFiles lists where rpm may keep its database. Debian's keeps it at home.
func rpmFiles() (paths []string) {
	for _, dir := range []string{"/usr/lib/sysimage/rpm", "/var/lib/rpm", os.Getenv("HOME") + "/.rpmdb"} {
		for _, name := range []string{"rpmdb.sqlite", "rpmdb.sqlite-wal", "Packages", "Packages.db"} {
			paths = append(paths, dir+"/"+name)
		}
	}
	return paths
}

// findAll describes those of the files that are not empty. Reading the database
// makes an empty write-ahead log.
func findAll(h *host.Reader, paths []string) (found []host.Info, err error) {
	for _, path := range paths {
		info, err := h.FindTarget(path)
		if err != nil {
			return nil, err
		}
		if info.Size > 0 {
			found = append(found, info)
		}
	}
	return found, nil
}

func (Dnf) inspect(ctx context.Context, h *host.Reader, file host.Info) (Package, error) {
	result, err := h.Query(ctx, Settings{}.command(nil, "rpm", "--query", "--package", "--noglob", "--nomanifest", "--nosignature", "--queryformat", rpmFormat, "--", file.Path))
	name, _, _ := strings.Cut(string(result.Stdout), "\t")
	return parseRPMs(string(result.Stdout), nil).packages[name], err
}
