package resources

import (
	"context"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/packages"
)

func dnfPackageType() *resource.Type {
	return resource.Define[dnfPackage]("dnf_package", "Manages packages with dnf, whatever the platform. Locking needs its versionlock plugin.", packageActions()...).WithExample(`
dnf_package "htop" {
  options = "--enablerepo=epel"
}`)
}

func yumPackageType() *resource.Type {
	return resource.Define[dnfPackage]("yum_package", "Is dnf_package under its older name.", packageActions()...).WithExample(`yum_package "htop" {}`)
}

type dnfPackage struct{ packageSet }

func (d *dnfPackage) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	return planPackages(ctx, p, packages.Dnf{}, d.request(p))
}
