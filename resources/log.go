package resources

import (
	"context"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func logType() *resource.Type {
	return resource.Define[log]("log", "Puts a message in the run's output. That is not a change, so it notifies nothing.",
		"write: Shows the message.",
	).WithExample(`
log "reboot" {
  message = "A reboot is needed."
  level   = "warn"
  only_if = host::exists("/run/reboot-required")
}`)
}

type log struct {
	Message string `attr:"message,name" doc:"Text to show."`
	Level   string `attr:"level" default:"info" enum:"debug,info,warn,error,fatal" doc:"How serious it is. No level stops the run."`
}

func (l *log) Plan(_ context.Context, _ *host.Reader, p *resource.Plan) error {
	if p.Sensitive() {
		p.Log(l.Level, "(the message is sensitive)")
	} else {
		p.Log(l.Level, l.Message)
	}
	return nil
}
