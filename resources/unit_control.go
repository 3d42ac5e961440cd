package resources

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/service"
)

// unitActions lists the actions that service and systemd_unit share.
func unitActions() []string {
	return []string{
		"start: Starts it unless it is running, and confirms that it stays up.",
		"stop: Stops it if it is running. A unit that does not exist is up to date.",
		"restart: Restarts it, or starts it if it is stopped, and confirms that it stays up.",
		"reload: Has it read its configuration again, if it is running, and confirms that it stays up.",
		"enable: Makes it start at boot. A static, indirect, generated or masked unit is left as it is.",
		"disable: Keeps it from starting at boot. A unit that does not exist is up to date.",
		"mask: Makes it impossible to start. It does not stop it.",
		"unmask: Removes the mask. No other action does.",
	}
}

// unitResource is a resource that asks about a unit, unless it names none.
type unitResource interface{ unit() service.Name }

func serviceManager(p *resource.Plan) service.Manager {
	return service.Systemd{Units: func(yield func(service.Name) bool) {
		for r := range p.Env().Resources() {
			if r, ok := r.(unitResource); ok && r.unit() != "" && !yield(r.unit()) {
				return
			}
		}
	}}
}

// unitControl is the properties and planning of every type that controls a unit.
type unitControl struct {
	Timeout time.Duration `attr:"timeout" default:"15m" doc:"How long a command that changes the unit may take."`
	Settle  time.Duration `attr:"settle_time" default:"500ms" doc:"How long a service must stay up after a reload, or after a start if its type does not report readiness (simple, exec, idle)."`
}

// plan adds the steps that a verb needs. command, if set, replaces systemctl.
func (c unitControl) plan(p *resource.Plan, status service.Status, verb service.Verb, command []string) error {
	needed, err := status.Needs(verb)
	if err != nil {
		return err
	}
	if !status.Exists && verb != service.Restart && verb != service.Mask && verb != service.Unmask {
		p.Doubt(fmt.Sprintf("%s is not installed now, and its package may enable and start it", status.Name))
	}
	if verb == service.Enable && status.IsMasked() {
		p.Log("warn", fmt.Sprintf("%s is masked, so it is not enabled", status.Name))
	}
	if !needed {
		return nil
	}
	needsUnit := verb.LeavesRunning() || verb == service.Enable || verb == service.Reenable || verb == service.Preset
	switch {
	case command != nil || !needsUnit:
	case status.Offline && verb.Controls():
		p.Missing(errors.New("systemd is not running on this machine"))
	case !status.Exists:
		p.Missing(fmt.Errorf("the unit %s does not exist", status.Name))
	}
	if status.Stale && needsUnit {
		if err := c.add(p, status, service.DaemonReload, nil); err != nil {
			return err
		}
	}
	return c.add(p, status, verb, command)
}

// add adds the step for a verb.
func (c unitControl) add(p *resource.Plan, status service.Status, verb service.Verb, command []string) error {
	manager := serviceManager(p)
	request := service.Request{Verb: verb, Unit: status, Command: command, Timeout: c.Timeout, Settle: c.Settle, Sensitive: p.Sensitive()}
	effects, err := manager.Predict(p.Host(), request)
	if err != nil {
		return err
	}
	summary := fmt.Sprintf("%s %s", verb, status.Name)
	switch {
	case verb == service.DaemonReload:
		summary = "have systemd read its unit files again"
	case request.Deferred():
		summary += " once converge, which runs in it, has exited"
	case command != nil:
		summary += " with " + host.Command{Args: command, Sensitive: p.Sensitive()}.String()
	}
	step := p.Change(summary, func(ctx context.Context, w *host.Writer) error {
		return manager.Perform(ctx, w, request)
	}, effects...)
	step.Maybe = verb == service.Preset || verb == service.Revert
	return nil
}
