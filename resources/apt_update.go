package resources

import (
	"context"
	"time"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/packages"
)

func aptUpdateType() *resource.Type {
	return resource.Define[aptUpdate]("apt_update",
		"Refreshes apt's package index, and fails if any source does. It does nothing outside the Debian family.",
		"periodic: Refreshes the index if it is empty, or if the last successful refresh is older than frequency.",
		"update: Refreshes the index.",
	).WithOptionalName().WithExample(`
apt_update "hourly" {
  frequency = "1h"
}`)
}

type aptUpdate struct {
	Frequency time.Duration `attr:"frequency" default:"24h" doc:"Age at which periodic refreshes the index."`
	aptLocking
}

func (a *aptUpdate) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	apt := packages.Apt{}
	if packages.Detect(ctx, h).Backend != apt {
		return nil
	}
	if p.Action() == "periodic" {
		if due, err := apt.RefreshDue(h, a.Frequency); err != nil || !due {
			return err
		}
	}
	p.Change("refresh the package index", func(ctx context.Context, w *host.Writer) error {
		return apt.Refresh(ctx, w, packages.Settings{LockTimeout: a.LockTimeout, Sensitive: p.Sensitive()})
	}, apt.Refreshed()...)
	return nil
}
