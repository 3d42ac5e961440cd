package resource

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/converge/converge/engine/host"
)

// Access is the owner, group and mode of a file. Embed it in a type to give
// the type those properties.
type Access struct {
	Owner Account `attr:"owner" alias:"user" doc:"User that owns it. If unset, it is left as it is."`
	Group Account `attr:"group" doc:"Group that owns it. If unset, it is left as it is."`
	Mode  *Mode   `attr:"mode" doc:"Permissions in octal, such as \"0644\". If unset, they are left as they are."`
}

// Attrs looks up the accounts in access. One that does not exist is [Plan.Missing].
func (p *Plan) Attrs(ctx context.Context, access Access) (attrs host.Attrs, err error) {
	attrs.Perm = access.Mode.Perm()
	if access.Owner != "" {
		if attrs.UID, err = p.id(ctx, access.Owner, p.Host().UID); err != nil {
			return attrs, err
		}
	}
	if access.Group != "" {
		attrs.GID, err = p.id(ctx, access.Group, p.Host().GID)
	}
	return attrs, err
}

func (p *Plan) id(ctx context.Context, name Account, lookup func(context.Context, string) (int, error)) (*int, error) {
	id, err := lookup(ctx, string(name))
	if errors.Is(err, host.ErrNoAccount) {
		p.Missing(err)
		return new(host.PlaceholderID(string(name))), nil
	}
	return &id, err
}

// SetAccess plans the owner and mode of something that exists.
func (p *Plan) SetAccess(ctx context.Context, have host.Info, access Access) error {
	attrs, err := p.Attrs(ctx, access)
	if err != nil {
		return err
	}
	return p.setAttrs(ctx, have, access, attrs)
}

func (p *Plan) setAttrs(ctx context.Context, have host.Info, access Access, attrs host.Attrs) error {
	drift := p.drift(ctx, have, access, attrs)
	if drift == "" {
		return nil
	}
	if err := attrs.CheckChange(have); err != nil {
		return err
	}
	p.Change(fmt.Sprintf("change %s: %s", have.Path, drift), func(_ context.Context, w *host.Writer) error {
		return w.SetAttrs(have.Path, attrs)
	}, host.Altered(attrs.On(have)))
	return nil
}

// drift says how have differs from what is declared, or is empty.
func (p *Plan) drift(ctx context.Context, have host.Info, access Access, attrs host.Attrs) string {
	var parts []string
	want := attrs.On(have)
	if want.UID != have.UID {
		from := strconv.Itoa(have.UID)
		if user, err := p.Host().User(ctx, from); err == nil {
			from = user.Name
		}
		parts = append(parts, fmt.Sprintf("owner from %s to %s", from, access.Owner))
	}
	if want.GID != have.GID {
		from := strconv.Itoa(have.GID)
		if group, err := p.Host().Group(ctx, from); err == nil {
			from = group.Name
		}
		parts = append(parts, fmt.Sprintf("group from %s to %s", from, access.Group))
	}
	if want.Perm != have.Perm && have.Kind != host.Symlink {
		parts = append(parts, fmt.Sprintf("mode from %s to %s", have.Perm, want.Perm))
	}
	return strings.Join(parts, ", ")
}

// describe returns " (owner x, mode y)" for what is declared, or nothing.
func (a Access) describe() string {
	var parts []string
	if a.Owner != "" {
		parts = append(parts, "owner "+string(a.Owner))
	}
	if a.Group != "" {
		parts = append(parts, "group "+string(a.Group))
	}
	if a.Mode != nil {
		parts = append(parts, "mode "+a.Mode.Perm().String())
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
