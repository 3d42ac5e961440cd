package resources

import (
	"context"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func notifyGroupType() *resource.Type {
	return resource.Define[notifyGroup]("notify_group", "Passes one notification on to several resources.",
		"nothing: Waits for a notification.",
		"run: Counts as a change, and so sends the group's notifications.",
	).WithExample(`
notify_group "certificates changed" {
  notifies "run" { resource = ["execute[reload proxy]", "execute[reload mail]"] }
}

execute "reload proxy" {
  command = "systemctl reload haproxy"
  action  = "nothing"
}

execute "reload mail" {
  command = "systemctl reload postfix"
  action  = "nothing"
}`)
}

type notifyGroup struct{}

func (notifyGroup) Plan(_ context.Context, _ *host.Reader, p *resource.Plan) error {
	p.Change("send the group's notifications", func(context.Context, *host.Writer) error { return nil }, host.Inert())
	return nil
}
