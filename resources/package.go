package resources

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/packages"
)

func packageType() *resource.Type {
	return resource.Define[nativePackage]("package",
		"Manages packages with the platform's package manager: apt in the Debian family, and dnf in the RHEL, Fedora and Amazon families.",
		aptActions()...,
	).WithExample(`
package "tools" {
  package_name = ["git", "jq"]
}

package "nginx" {
  version = "1.22.1-9"
  action  = ["install", "lock"]
}`)
}

func packageActions() []string {
	return []string{
		"install: Installs what is missing, in one transaction. Without a version, any installed version or provider of the name will do.",
		"upgrade: Installs the newest version that the index offers. With a version, it is the same as install.",
		"remove: Removes the packages and whatever depends on them. With a version, only that version is removed.",
		"purge: Removes the packages and, with apt, their configuration files, even if only those are left.",
		"lock: Holds the packages at their versions. A resource that declares this action may still change them itself, and holds them again.",
		"unlock: Releases a hold, whoever made it.",
	}
}

func aptActions() []string {
	return append(packageActions(),
		"reconfig: Runs dpkg-reconfigure on those that are installed. With a response_file, it does so only when the answers have changed.")
}

type nativePackage struct{ aptPackage }

func (n *nativePackage) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	platform := packages.Detect(ctx, h)
	if platform.Backend == nil {
		return fmt.Errorf("no supported package manager is known for the platform family %q; apt_package or dnf_package chooses one", platform.Family)
	}
	return planPackages(ctx, p, platform.Backend, n.request(p))
}

// packageSet is the properties of every package type.
type packageSet struct {
	Names       []string          `attr:"package_name,name" doc:"One package or a list. A name is never a pattern. Another architecture is written libc6:i386 for apt, and glibc.i686 for dnf."`
	Versions    []string          `attr:"version" doc:"Exact version, which may be a downgrade. For a list of packages, a list as long, in which \"\" means any version."`
	Sources     []resource.Path   `attr:"source" doc:"Package files on the machine to install. Each gives its own name and version; package_name is used only while a file is not there."`
	Options     optionList        `attr:"options" doc:"More arguments for apt-get or dnf, such as \"--no-install-recommends\". A string is split as a shell would, without expansion."`
	Environment map[string]string `attr:"environment" doc:"Variables to add to the package manager's environment."`
	Timeout     time.Duration     `attr:"timeout" default:"15m" doc:"When to end a command of the package manager."`
}

func (s *packageSet) Validate() error {
	var errs []error
	for _, name := range s.Names {
		if err := packages.CheckName(name); err != nil && s.Sources == nil {
			errs = append(errs, &resource.PropertyError{Property: "package_name", Err: err})
		}
	}
	for _, version := range s.Versions {
		if err := packages.CheckVersion(version); err != nil && version != "" {
			errs = append(errs, &resource.PropertyError{Property: "version", Err: err})
		}
	}
	count := len(s.wanted())
	if len(s.Names) > 1 && len(s.Names) != count {
		errs = append(errs, resource.Invalid("source", "there must be one file for each of the %d packages, not %d", len(s.Names), count))
	}
	if s.Versions != nil && len(s.Versions) != count {
		errs = append(errs, resource.Invalid("version", `there must be one version for each of the %d packages, not %d; "" means any version`, count, len(s.Versions)))
	}
	return errors.Join(errs...)
}

func (s *packageSet) wanted() []packages.Wanted {
	wanted := make([]packages.Wanted, len(s.Names))
	if s.Sources != nil {
		wanted = make([]packages.Wanted, len(s.Sources))
	}
	for i := range wanted {
		w := &wanted[i]
		if s.Sources != nil {
			w.Name, w.File = string(s.Sources[i]), string(s.Sources[i])
		}
		if len(s.Names) == len(wanted) {
			w.Name = s.Names[i]
		}
		if i < len(s.Versions) {
			w.Version = s.Versions[i]
		}
	}
	return wanted
}

func (s *packageSet) request(p *resource.Plan) packages.Request {
	return packages.Request{
		Action: packages.Action(p.Action()), Packages: s.wanted(), Options: s.Options,
		OwnsHolds: p.Env().Declares(string(packages.Lock)),
		Settings:  packages.Settings{Env: s.Environment, Timeout: s.Timeout, Sensitive: p.Sensitive()},
	}
}

func planPackages(ctx context.Context, p *resource.Plan, backend packages.Backend, r packages.Request) error {
	t, err := packages.Plan(ctx, p.Host(), backend, r)
	if err != nil {
		return err
	}
	if len(t.Changes) == 0 {
		if r.Action == packages.Upgrade && (packages.Apt{}).RefreshPredicted(p.Host()) {
			p.Doubt("the refreshed package index may have a newer version")
		}
		return nil
	}
	if t.Missing != nil {
		p.Missing(t.Missing)
	}
	step := p.Change(t.Summary(), t.Apply, t.Effects...)
	step.Maybe, step.Notes = t.Maybe(), t.Notes()
	return nil
}

// optionList is arguments for a program: a list, or a string of shell words.
type optionList []string

func (*optionList) TypeName() string { return "string or list(string)" }

func (o *optionList) Decode(value any) (err error) {
	if text, ok := value.(string); ok {
		*o, err = shellquote.Split(text)
		return err
	}
	return resource.Decode(value, (*[]string)(o))
}
