package resources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/packages"
)

func yumRepositoryType() *resource.Type {
	return resource.Define[yumRepository]("yum_repository", "Manages a dnf repository.",
		"create: Writes /etc/yum.repos.d/NAME.repo and downloads the repository's metadata. If that fails, the next run tries again.",
		"delete: Deletes the file. Installed packages stay.",
		"makecache: Downloads the repository's metadata.",
	).WithExample(`
yum_repository "example" {
  description = "Example packages"
  baseurl     = "https://packages.example.com/el/$releasever/$basearch"
  gpgkey      = "https://packages.example.com/signing-key.asc"
}`)
}

type yumRepository struct {
	ID                string            `attr:"repositoryid,name" doc:"Id of the repository, and name of its file."`
	Description       string            `attr:"description" doc:"Name that dnf shows. The default is the id."`
	BaseURL           []string          `attr:"baseurl" doc:"Addresses of the repository. It needs this, mirrorlist or metalink."`
	MirrorList        string            `attr:"mirrorlist" doc:"Address of a list of mirrors."`
	Metalink          string            `attr:"metalink" doc:"Address of a metalink file."`
	Enabled           bool              `attr:"enabled" default:"true" doc:"Use the repository without --enablerepo."`
	GPGCheck          bool              `attr:"gpgcheck" default:"true" doc:"Check the signatures of packages."`
	RepoGPGCheck      *bool             `attr:"repo_gpgcheck" doc:"Check the signature of the metadata."`
	GPGKey            []string          `attr:"gpgkey" doc:"Addresses of the signing keys, which dnf imports when it needs them."`
	Exclude           []string          `attr:"exclude" doc:"Patterns of packages to ignore."`
	IncludePkgs       []string          `attr:"includepkgs" doc:"Patterns of the only packages to use."`
	Priority          *int              `attr:"priority" doc:"From 1 to 99; the lowest wins."`
	ModuleHotfixes    *bool             `attr:"module_hotfixes" doc:"Offer its packages even where a module has some of the same name."`
	SkipIfUnavailable *bool             `attr:"skip_if_unavailable" doc:"Let dnf go on when the repository cannot be reached."`
	SSLVerify         *bool             `attr:"sslverify" doc:"Check the server's certificate."`
	Username          string            `attr:"username" doc:"User for HTTP authentication."`
	Password          string            `attr:"password,sensitive" doc:"Password for HTTP authentication. With one, only root can read the file."`
	Options           map[string]string `attr:"options" doc:"Any other repository options of dnf.conf, such as metadata_expire, proxy or sslcacert. They replace the properties above."`
	MakeCache         bool              `attr:"make_cache" default:"true" doc:"Download the metadata of an enabled repository after a change."`
}

// settings returns the options of the repository's section, some of them empty.
func (y *yumRepository) settings() map[string]string {
	settings := map[string]string{
		"name": cmp.Or(y.Description, y.ID), "baseurl": strings.Join(y.BaseURL, " "), "mirrorlist": y.MirrorList, "metalink": y.Metalink,
		"gpgkey": strings.Join(y.GPGKey, " "), "exclude": strings.Join(y.Exclude, " "), "includepkgs": strings.Join(y.IncludePkgs, " "),
		"username": y.Username, "password": y.Password,
	}
	for key, value := range map[string]*bool{
		"enabled": &y.Enabled, "gpgcheck": &y.GPGCheck, "repo_gpgcheck": y.RepoGPGCheck,
		"module_hotfixes": y.ModuleHotfixes, "skip_if_unavailable": y.SkipIfUnavailable, "sslverify": y.SSLVerify,
	} {
		if value != nil {
			settings[key] = map[bool]string{false: "0", true: "1"}[*value]
		}
	}
	if y.Priority != nil {
		settings["priority"] = strconv.Itoa(*y.Priority)
	}
	maps.Copy(settings, y.Options)
	return settings
}

func (y *yumRepository) Validate() error {
	errs, settings := []error{checkRepositoryName("repositoryid", y.ID)}, y.settings()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		property := key
		if _, other := y.Options[key]; other {
			property = "options"
		} else if key == "name" {
			property = "description"
		}
		if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			errs = append(errs, resource.Invalid(property, "%q is not the name of an option", key))
		}
		if strings.ContainsFunc(settings[key], unicode.IsControl) {
			errs = append(errs, resource.Invalid(property, "the value of %q must be one line", key))
		}
	}
	return errors.Join(errs...)
}

func (y *yumRepository) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	path := "/etc/yum.repos.d/" + y.ID + ".repo"
	files, summary := repositoryFiles{paths: []string{path}}, "download the metadata of "+y.ID
	refresh := func(ctx context.Context, w *host.Writer) error {
		return packages.Dnf{}.RefreshSource(ctx, w, packages.Settings{Sensitive: p.Sensitive()}, y.ID)
	}
	switch p.Action() {
	case "delete":
		return planRepositoryRemoval(p, path)
	case "makecache":
		p.Change(summary, refresh)
		return nil
	}
	settings := y.settings()
	if cmp.Or(settings["baseurl"], settings["mirrorlist"], settings["metalink"]) == "" {
		return errors.New("a repository needs baseurl, mirrorlist or metalink")
	}
	text := fmt.Appendf(nil, "[%s]\n", y.ID)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if settings[key] != "" {
			text = fmt.Appendf(text, "%s=%s\n", key, settings[key])
		}
	}
	if err := planRepositoryFile(ctx, p, resource.File{Path: path, Content: host.Bytes(text)}, p.Sensitive()); err != nil {
		return err
	}
	settled, err := files.settled(h)
	if y.Enabled && y.MakeCache && (p.Changed() || !settled) {
		files.planRefresh(p, summary, refresh)
	}
	return err
}
