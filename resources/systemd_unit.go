package resources

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/pattern"
	"github.com/converge/converge/providers/service"
)

func systemdUnitType() *resource.Type {
	actions := slices.Concat([]string{
		"nothing: Waits for a notification.",
		"create: Writes the file if it differs, and has systemd read it. It does not restart the unit.",
		"delete: Deletes the file. It does not stop, disable or unmask the unit.",
	}, unitActions(), []string{
		"try_restart: Restarts it only if it is running.",
		"reload_or_restart: Reloads it if it is running and can be reloaded, and otherwise restarts it.",
		"reload_or_try_restart: Does reload_or_restart only if it is running.",
		"reenable: Disables and enables it, so that its links follow a changed Install section. Always a change.",
		"preset: Enables or disables it, as the machine's preset files say.",
		"revert: Goes back to the vendor's unit, deleting the local file, drop-ins and mask.",
	})
	return resource.Define[systemdUnit]("systemd_unit", "Manages the file of a systemd unit, or a drop-in for it, and controls the unit.", actions...).WithExample(`
systemd_unit "app.service" {
  content = {
    Unit = { Description = "The application" }
    Service = {
      ExecStart   = "/opt/app/bin/serve"
      Environment = ["PORT=8080", "MODE=production"]
    }
    Install = { WantedBy = "multi-user.target" }
  }
  action = ["create", "enable", "start"]
}

systemd_unit "nginx limits" {
  unit_name = "nginx.service"
  drop_in   = "limits"
  content   = { Service = { LimitNOFILE = 65536 } }
  action    = "create"
}`)
}

type systemdUnit struct {
	Name           unitName    `attr:"unit_name,name" doc:"Name of the unit with its suffix, such as backup.timer."`
	DropIn         string      `attr:"drop_in" doc:"If set, create and delete manage the drop-in of this name, UNIT.d/NAME.conf, and not the unit's own file."`
	Content        unitContent `attr:"content,required=create" doc:"The file as text, or as a map of sections, each a map of settings. A list repeats its key. A value cannot hold a line break."`
	TriggersReload bool        `attr:"triggers_reload" default:"true" doc:"Run daemon-reload when systemd has not read the file as it now is."`
	Verify         bool        `attr:"verify" default:"true" doc:"Refuse new content that systemd-analyze cannot load, or has a line that systemd would ignore."`
	unitControl
}

var dropInName = pattern.Lazy(`^\w[\w.@-]*$`)

func (u *systemdUnit) Validate() error {
	if u.DropIn != "" && !dropInName().MatchString(u.DropIn) {
		return resource.Invalid("drop_in", "%q cannot name a drop-in: use letters, digits and _.@-", u.DropIn)
	}
	return nil
}

func (u *systemdUnit) unit() service.Name { return service.Name(u.Name) }

func (u *systemdUnit) path() string {
	if u.DropIn == "" {
		return service.UnitPath(u.unit())
	}
	return service.DropInPath(u.unit(), strings.TrimSuffix(u.DropIn, ".conf")+".conf")
}

func (u *systemdUnit) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	action := p.Action()
	switch action {
	case resource.Nothing:
		return nil
	case "create", "delete":
		return u.planFile(ctx, p)
	}
	status, err := serviceManager(p).Status(ctx, h, u.unit())
	if err != nil {
		return err
	}
	verb, running := service.Verb(action), status.Activity == service.Running
	switch {
	case strings.HasSuffix(action, "try_restart") && !running:
		return nil
	case strings.HasPrefix(action, "reload_or_") && running && status.CanReload:
		verb = service.Reload
	case strings.HasSuffix(action, "_restart"):
		verb = service.Restart
	}
	return u.plan(p, status, verb, nil)
}

func (u *systemdUnit) planFile(ctx context.Context, p *resource.Plan) error {
	have, err := p.Host().Find(u.path())
	switch {
	case err != nil:
	case p.Action() == "create":
		err = u.planCreate(ctx, p, have)
	case !service.IsMask(have):
		err = planFile(ctx, p, resource.File{Path: have.Path, Backups: systemBackups})
	}
	if err != nil || !u.TriggersReload {
		return err
	}
	status, err := serviceManager(p).Status(ctx, p.Host(), u.unit())
	if err != nil || status.Offline || !status.Stale && !p.Changed() {
		return err
	}
	return u.add(p, status, service.DaemonReload, nil)
}

func (u *systemdUnit) planCreate(ctx context.Context, p *resource.Plan, have host.Info) error {
	if service.IsMask(have) {
		return fmt.Errorf(`%s is masked; put "unmask" before "create" if that is meant`, u.Name)
	}
	if u.DropIn != "" {
		dir := resource.Directory{Path: filepath.Dir(have.Path), Access: ownedByRoot(0o755)}
		if err := ensureDirectory(ctx, p, dir); err != nil {
			return err
		}
	}
	// A link leads to a vendor's file or another unit's, so it is replaced.
	f := systemFile(p, have.Path, string(u.Content), 0o644)
	f.NoFollow, f.ForceUnlink = true, have.Kind == host.Symlink
	if sensitive := p.Sensitive(); u.Verify {
		f.Verify = []resource.Verifier{func(ctx context.Context, h *host.Reader, staged string) error {
			return service.Verify(ctx, h, u.unit(), staged, u.path(), sensitive)
		}}
	}
	return p.File(ctx, f)
}

// unitName is a unit name with its suffix.
type unitName serviceName

func (*unitName) TypeName() string { return "string" }

func (n *unitName) Decode(value any) error {
	err := (*serviceName)(n).Decode(value)
	if err == nil && value != string(*n) {
		return fmt.Errorf("%q has no unit suffix; write, for example, %q", value, *n)
	}
	return err
}

// unitContent is the text of a unit file, given as it is or as sections.
type unitContent string

func (*unitContent) TypeName() string { return "string or map of sections" }

func (c *unitContent) Decode(value any) error {
	text, isText := value.(string)
	if !isText {
		var given map[string]map[string]scalars
		err := resource.Decode(value, &given)
		if err != nil {
			return err
		}
		sections := service.Sections{}
		for name, settings := range given {
			sections[name] = map[string][]string{}
			for key, values := range settings {
				sections[name][key] = values
			}
		}
		if text, err = sections.Render(); err != nil {
			return err
		}
	}
	if text == "" {
		return resource.Mismatch("more than an empty file, which systemd takes as a mask", value)
	}
	*c = unitContent(text)
	return nil
}
