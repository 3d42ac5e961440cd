package resources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func mountType() *resource.Type {
	return resource.Define[mount]("mount", "Mounts a file system, and manages its entry in /etc/fstab.",
		"mount: Mounts it now, or remounts it if its options differ. It fails if something else is mounted there.",
		"umount: Unmounts it.",
		"unmount: Is the same as umount.",
		"remount: Mounts it again, if it is mounted. Always a change.",
		"enable: Makes it the one entry of /etc/fstab for the mount point.",
		"disable: Deletes its entry from /etc/fstab.",
	).WithExample(`
mount "/srv/cache" {
  device  = "tmpfs"
  fstype  = "tmpfs"
  options = ["size=256m", "nosuid", "nodev"]
  pass    = 0
  action  = ["mount", "enable"]
}`)
}

type mount struct {
	Point      string        `attr:"mount_point,name" doc:"Where it is mounted: an absolute path, which must exist."`
	Device     string        `attr:"device,required=mount|remount|enable" doc:"What is mounted. If it is set, umount and disable leave any other device alone."`
	DeviceType string        `attr:"device_type" default:"device" enum:"device,label,uuid" doc:"How device names it."`
	FSType     string        `attr:"fstype" default:"auto" doc:"Type of the file system."`
	Options    []string      `attr:"options" doc:"Mount options, as a list or joined by commas. If unset, they are defaults, and those of a mounted file system are left alone."`
	Dump       int           `attr:"dump" doc:"Fifth field of the entry."`
	Pass       int           `attr:"pass" default:"2" doc:"Order in which it is checked at boot; 0 for never."`
	Supports   mountSupports `attr:"supports" doc:"With remount = false, it is remounted by unmounting and mounting, which some options need."`
}

type mountSupports struct {
	Remount *bool `attr:"remount" doc:"Whether it can be remounted in place."`
}

func (m *mount) Validate() error {
	switch {
	case !filepath.IsAbs(m.Point):
		return resource.Invalid("mount_point", "the mount point %q is not an absolute path", m.Point)
	case m.FSType == "":
		return resource.Invalid("fstype", "fstype cannot be empty")
	case m.Dump < 0 || m.Pass < 0:
		return errors.New("dump and pass cannot be negative")
	}
	return errors.Join(oneLine("mount_point", m.Point), oneLine("device", m.Device), oneLine("fstype", m.FSType), oneLine("options", m.Options...))
}

func (m *mount) entry() fstabEntry {
	source := m.Device
	if source != "" && m.DeviceType != "device" {
		source = strings.ToUpper(m.DeviceType) + "=" + source
	}
	return fstabEntry{source, filepath.Clean(m.Point), m.FSType, cmp.Or(strings.Join(m.Options, ","), "defaults"), m.Dump, m.Pass}
}

func (m *mount) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	want, action := m.entry(), p.Action()
	if want.source == "" && (action == "mount" || action == "remount" || action == "enable") {
		return errors.New("the device is empty")
	}
	switch action {
	case "enable":
		return editText(ctx, p, resource.File{Path: "/etc/fstab"}, want.addTo)
	case "disable":
		return editText(ctx, p, resource.File{Path: "/etc/fstab"}, want.removeFrom)
	}
	point, err := h.FindTarget(want.point)
	if err != nil {
		return err
	}
	want.point = point.Path
	have, err := mountedAt(ctx, h, want)
	switch {
	case err != nil:
		return err
	case action == "mount" && have.source == "":
		return m.planMount(p, want, point)
	case action == "mount" && !have.wanted:
		return fmt.Errorf("%s is mounted on %s, and not %s; unmount it first", have.source, want.point, want.source)
	case !have.wanted:
		return nil
	case action == "umount" || action == "unmount":
		planUnmount(p, want)
		return nil
	case action == "mount":
		if settled, err := have.hasOptions(h, want); err != nil || settled || m.Options == nil {
			return err
		}
	}
	if m.Supports.Remount != nil && !*m.Supports.Remount {
		planUnmount(p, want)
		return m.planMount(p, want, point)
	}
	if m.Options == nil {
		want.options = have.options
	}
	planMountCommand(p, "remount "+want.point, want, "remount,"+want.options)
	return nil
}

func (m *mount) planMount(p *resource.Plan, want fstabEntry, point host.Info) error {
	if !point.Exists() {
		p.Missing(fmt.Errorf("the mount point %s does not exist", want.point))
	}
	if want.sourceIsPath() {
		if device, err := p.Host().FindTarget(want.source); err != nil {
			return err
		} else if !device.Exists() {
			p.Missing(fmt.Errorf("the device %s does not exist", want.source))
		}
	}
	planMountCommand(p, fmt.Sprintf("mount %s on %s", want.source, want.point), want, want.options)
	return nil
}

func planMountCommand(p *resource.Plan, summary string, want fstabEntry, options string) {
	command := host.Command{
		Args: []string{"mount", "-t", want.fstype, "-o", options, "--source", want.source, "--target", want.point},
		Dir:  "/", Sensitive: p.Sensitive(),
	}
	if !command.Sensitive && want.options != "defaults" {
		summary += " with " + want.options
	}
	p.Change(summary, func(ctx context.Context, w *host.Writer) error {
		if _, err := w.Run(ctx, command); err != nil {
			return err
		}
		return recordMount(ctx, w, want)
	}, host.Assume(want.point, want), host.Opaque{})
}

func planUnmount(p *resource.Plan, want fstabEntry) {
	p.Run("unmount "+want.point, host.Command{Args: []string{"umount", want.point}, Dir: "/"}, host.Assume(want.point, fstabEntry{}), host.Opaque{})
}
