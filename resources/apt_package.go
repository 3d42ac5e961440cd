package resources

import (
	"context"
	"strings"
	"time"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/packages"
)

func aptPackageType() *resource.Type {
	return resource.Define[aptPackage]("apt_package", "Manages packages with apt, whatever the platform.", aptActions()...).WithExample(`
apt_package "linux-image-amd64" {
  default_release = "bookworm-backports"
  options         = "--no-install-recommends"
}`)
}

func dpkgPackageType() *resource.Type {
	return resource.Define[dpkgPackage]("dpkg_package",
		"Manages packages that come from local .deb files. It is apt_package with a name that may be the file, so apt installs their dependencies.",
		aptActions()...,
	).WithExample(`dpkg_package "/var/cache/app/app_1.4.2_amd64.deb" {}`)
}

// aptLocking is the property of every type that runs apt.
type aptLocking struct {
	LockTimeout time.Duration `attr:"lock_timeout" default:"10m" doc:"How long to wait for another process that holds a lock of apt or dpkg."`
}

type aptPackage struct {
	packageSet
	aptLocking
	DefaultRelease    string             `attr:"default_release" doc:"For apt: release to prefer, such as \"bookworm-backports\"."`
	OverwriteConfig   bool               `attr:"overwrite_config_files" doc:"For apt: replace configuration files that were changed locally with the package's new ones."`
	ResponseFile      string             `attr:"response_file" doc:"For apt: template in the cookbook with answers to the packages' questions, in the format of debconf-set-selections."`
	ResponseVariables resource.Variables `attr:"response_file_variables" doc:"Variables for response_file."`
	Cookbook          string             `attr:"cookbook" doc:"Cookbook that has response_file, if not the one that declares the resource."`

	answers string
}

func (a *aptPackage) Prepare(env resource.Env) error {
	if a.ResponseFile == "" || !env.Known("response_file", "response_file_variables", "cookbook") {
		return nil
	}
	content, err := env.Render(resource.Source{Cookbook: a.Cookbook, Names: []string{a.ResponseFile}}, a.ResponseVariables)
	if err != nil || content == nil {
		return err
	}
	answers, err := content.Read(host.MaxRead)
	a.answers = string(answers)
	return err
}

func (a *aptPackage) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	return planPackages(ctx, p, packages.Apt{}, a.request(p))
}

func (a *aptPackage) request(p *resource.Plan) packages.Request {
	r := a.packageSet.request(p)
	r.LockTimeout, r.DefaultRelease, r.OverwriteConfig, r.Answers = a.LockTimeout, a.DefaultRelease, a.OverwriteConfig, a.answers
	return r
}

type dpkgPackage struct{ aptPackage }

func (d *dpkgPackage) Validate() error { return d.sourced().Validate() }

func (d *dpkgPackage) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	return d.sourced().Plan(ctx, h, p)
}

// sourced returns the declaration with names that are files as its sources.
func (d *dpkgPackage) sourced() *aptPackage {
	a := d.aptPackage
	for _, name := range d.Names {
		if d.Sources == nil && strings.HasSuffix(name, ".deb") {
			a.Sources = append(a.Sources, resource.Path(name))
		}
	}
	return &a
}
