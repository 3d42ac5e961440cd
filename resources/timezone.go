package resources

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/pattern"
)

func timezoneType() *resource.Type {
	return resource.Define[timezone]("timezone", "Sets the machine's time zone. Programs that are running may keep the old one.",
		"set: Points /etc/localtime at the zone, and updates /etc/timezone where there is one.",
	).WithExample(`timezone "Europe/Paris" {}`)
}

type timezone struct {
	Zone string `attr:"timezone,name" doc:"Name of the zone in /usr/share/zoneinfo, such as UTC or America/New_York."`
}

const zoneDir = "/usr/share/zoneinfo/"

var zoneName = pattern.Lazy(`^[\w+-]+(/[\w+-]+)*$`)

func (z *timezone) Validate() error {
	if !zoneName().MatchString(z.Zone) {
		return resource.Invalid("timezone", "%q is not the name of a time zone, such as Europe/Paris", z.Zone)
	}
	return nil
}

func (z *timezone) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	rules, err := h.ReadFile(zoneDir + z.Zone)
	if errors.Is(err, fs.ErrNotExist) {
		p.Missing(fmt.Errorf("there is no time zone %s in %s; is it misspelt, or is tzdata not installed?", z.Zone, zoneDir))
	} else if err != nil {
		return err
	} else if !bytes.HasPrefix(rules, []byte("TZif")) {
		return fmt.Errorf("%s is not a time zone", zoneDir+z.Zone)
	}
	have, err := h.Find("/etc/localtime")
	if err != nil {
		return err
	}
	correct := strings.HasSuffix(have.Target, zoneDir+z.Zone)
	if have.Kind == host.Regular {
		if correct, err = h.Content(have).Equal(host.Bytes(rules)); err != nil {
			return err
		}
	}
	if !correct {
		want := h.Fresh(have.Path, host.Symlink)
		want.Target = zoneDir + z.Zone
		p.Change("set the time zone to "+z.Zone, func(_ context.Context, w *host.Writer) error {
			return w.Symlink(want.Target, want.Path, host.Attrs{})
		}, host.Created(want, nil))
	}
	if exists, err := h.Exists("/etc/timezone"); err != nil || !exists {
		return err
	}
	return p.File(ctx, resource.File{Path: "/etc/timezone", Content: host.Bytes([]byte(z.Zone + "\n"))})
}
