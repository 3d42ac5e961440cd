package resources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/packages"
)

func aptRepositoryType() *resource.Type {
	return resource.Define[aptRepository]("apt_repository",
		"Manages an apt repository, and keys that are trusted for it alone. It does nothing outside the Debian family.",
		"add: Writes /etc/apt/sources.list.d/NAME.list and /etc/apt/keyrings/NAME.gpg, and refreshes the repository's index. If that fails, the next run tries again.",
		"remove: Deletes both files. Installed packages stay.",
	).WithExample(`
apt_repository "example" {
  uri         = "https://packages.example.com/apt"
  components  = ["main"]
  key         = "https://packages.example.com/signing-key.asc"
  fingerprint = "0123 4567 89AB CDEF 0123 4567 89AB CDEF 0123 4567"
}`)
}

type aptRepository struct {
	Name         string   `attr:"repo_name,name" doc:"Name of its files."`
	URI          string   `attr:"uri,required=add" doc:"Address of the repository."`
	Distribution string   `attr:"distribution" doc:"Suite, or the folder of a flat repository, such as \"./\". The default is the codename of the machine's release."`
	Components   []string `attr:"components" doc:"Components, such as \"main\". A flat repository has none, and any other needs one."`
	Arch         []string `attr:"arch" doc:"Architectures to fetch, if not all those of the machine."`
	aptKeys
	SignedBy     string   `attr:"signed_by" doc:"Keyring that is already on the machine, in place of key. true, which is what key always does, is accepted."`
	Trusted      bool     `attr:"trusted" doc:"Accept the repository without checking its signature."`
	DebSrc       bool     `attr:"deb_src" doc:"Add its source packages too."`
	Options      []string `attr:"options" doc:"More options of sources.list, such as \"check-valid-until=no\"."`
	CacheRebuild bool     `attr:"cache_rebuild" default:"true" doc:"Refresh the repository's index after a change."`
	aptLocking
}

func (a *aptRepository) Validate() error {
	errs := []error{checkRepositoryName("repo_name", a.Name), a.checkKeys()}
	words := func(property, forbidden string, values ...string) {
		if slices.ContainsFunc(values, func(value string) bool {
			return strings.ContainsAny(value, forbidden+`#"`) || strings.ContainsFunc(value, func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) })
		}) {
			errs = append(errs, resource.Invalid(property, `it must be one word of a line in sources.list, without spaces, line breaks or any of %s#"`, forbidden))
		}
	}
	words("uri", "", a.URI)
	words("distribution", "[]", a.Distribution)
	words("components", "[]", a.Components...)
	words("arch", "[]", a.Arch...)
	words("signed_by", "[]", a.SignedBy)
	words("options", "[]", a.Options...)
	if err := a.checkEntry(); err != nil && a.URI != "" {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// checkEntry refuses what apt calls a malformed entry, which stops all of apt.
func (a *aptRepository) checkEntry() error {
	scheme, _, hasScheme := strings.Cut(a.URI, ":")
	switch flat := strings.HasSuffix(a.Distribution, "/"); {
	case scheme == "ppa":
		return resource.Invalid("uri", "ppa: is not expanded; give the archive's address, and its fingerprint as key")
	case !hasScheme || strings.Contains(scheme, "[") || strings.Count(a.URI, "[") != strings.Count(a.URI, "]"):
		return resource.Invalid("uri", "it must be an address, such as https://packages.example.com/apt")
	case flat && len(a.Components) > 0:
		return resource.Invalid("components", "a flat repository, whose distribution ends in /, has no components")
	case !flat && len(a.Components) == 0, slices.Contains(a.Components, ""):
		return resource.Invalid("components", `it needs a component, such as "main"; a flat repository needs distribution = "./"`)
	case slices.ContainsFunc(a.Options, func(option string) bool { return !strings.Contains(strings.Trim(option, "="), "=") }):
		return resource.Invalid("options", "each must be NAME=VALUE")
	case a.ownKeyring() != "" && (a.SignedBy[0] != '/' || len(a.Keys) > 0):
		return resource.Invalid("signed_by", "it must be the absolute path of a keyring, and cannot go with key, which is always signed-by")
	}
	return nil
}

func (a *aptRepository) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	apt, platform := packages.Apt{}, packages.Detect(ctx, h)
	if platform.Backend != apt {
		return nil
	}
	list, keyring := "/etc/apt/sources.list.d/"+a.Name+".list", "/etc/apt/keyrings/"+a.Name+".gpg"
	if p.Action() == "remove" {
		return planRepositoryRemoval(p, list, keyring)
	}
	distribution := cmp.Or(a.Distribution, platform.Codename)
	if distribution == "" {
		return errors.New("this release has no codename, so distribution must be set")
	}
	files, signedBy := repositoryFiles{paths: []string{list}, origin: a.keyOrigin()}, a.ownKeyring()
	if len(a.Keys) > 0 {
		files.paths, signedBy = append(files.paths, keyring), keyring
	}
	settled, err := files.settled(h)
	if err == nil && len(a.Keys) > 0 {
		err = a.planKeyring(ctx, h, p, keyring, settled)
	}
	if err == nil {
		err = planRepositoryFile(ctx, p, resource.File{Path: list, Content: host.Bytes(a.entries(distribution, signedBy))}, p.Sensitive())
	}
	switch {
	case err != nil || settled && !p.Changed():
	case a.CacheRebuild:
		files.planRefresh(p, "refresh the package index of "+a.Name, func(ctx context.Context, w *host.Writer) error {
			return apt.RefreshSource(ctx, w, packages.Settings{LockTimeout: a.LockTimeout, Sensitive: p.Sensitive()}, list)
		}, apt.SourceRefreshed())
	case a.downloads():
		files.planRefresh(p, "remember where the keys came from", func(context.Context, *host.Writer) error { return nil })
	}
	return err
}

// entries returns the lines of the repository's list.
// ownKeyring returns signed_by, unless it is only Chef's true.
func (a *aptRepository) ownKeyring() string {
	if a.SignedBy == "true" {
		return ""
	}
	return a.SignedBy
}

func (a *aptRepository) entries(distribution, signedBy string) []byte {
	var options []string
	if len(a.Arch) > 0 {
		options = append(options, "arch="+strings.Join(a.Arch, ","))
	}
	if a.Trusted {
		options = append(options, "trusted=yes")
	}
	if signedBy != "" {
		options = append(options, "signed-by="+signedBy)
	}
	entry := strings.Join(append([]string{a.URI, distribution}, a.Components...), " ")
	if options = append(options, a.Options...); len(options) > 0 {
		entry = "[" + strings.Join(options, " ") + "] " + entry
	}
	text := fmt.Appendf(nil, "deb %s\n", entry)
	if a.DebSrc {
		text = fmt.Appendf(text, "deb-src %s\n", entry)
	}
	return text
}
