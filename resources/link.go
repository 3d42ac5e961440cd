package resources

import (
	"context"
	"fmt"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func linkType() *resource.Type {
	return resource.Define[link]("link", "Manages a symbolic or hard link.",
		"create: Makes the link, or atomically points it elsewhere.",
		"delete: Deletes the link, and refuses anything that is not a link of this type.",
	).WithExample(`
link "/srv/app/current" {
  to = "releases/1.4.2"
}`)
}

type link struct {
	Path        resource.Path    `attr:"target_file,name" doc:"Path of the link itself."`
	To          resource.Path    `attr:"to,required=create" doc:"What it points to. The text of a symbolic link is kept as written, and need not exist."`
	Type        string           `attr:"link_type" default:"symbolic" enum:"symbolic,hard" doc:"Kind of link."`
	Owner       resource.Account `attr:"owner" doc:"User that owns a symbolic link itself."`
	Group       resource.Account `attr:"group" doc:"Group that owns a symbolic link itself."`
	ForceUnlink bool             `attr:"force_unlink" doc:"Replace a file or directory that is at the path. A regular file is backed up."`
}

// linkBackups is how many of the regular files that a link replaced are kept.
const linkBackups = 5

func (l *link) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	have, err := h.Find(string(l.Path))
	switch {
	case err != nil:
		return err
	case p.Action() == "delete":
		return l.planDelete(h, p, have)
	case l.Type == "hard":
		return l.planHard(h, p, have)
	}
	access, to := resource.Access{Owner: l.Owner, Group: l.Group}, string(l.To)
	if have.Kind == host.Symlink && have.Target == to {
		return p.SetAccess(ctx, have, access)
	}
	attrs, err := p.Attrs(ctx, access)
	if err != nil {
		return err
	}
	want, summary := h.Fresh(have.Path, host.Symlink), fmt.Sprintf("link %s to %s", have.Path, to)
	if have.Kind == host.Symlink {
		want, summary = have, summary+", instead of "+have.Target
	}
	want = attrs.On(want)
	want.Target = to
	if have.Kind == host.Symlink {
		attrs = host.Attrs{UID: &want.UID, GID: &want.GID}
	}
	return l.place(p, have, summary, host.Created(want, nil), func(w *host.Writer) error { return w.Symlink(to, have.Path, attrs) })
}

func (l *link) planHard(h *host.Reader, p *resource.Plan, have host.Info) error {
	to, err := h.FindTarget(string(l.To))
	switch {
	case err != nil:
		return err
	case have.SameFile(to):
		return nil
	case !to.Exists():
		p.Missing(fmt.Errorf("%s does not exist", to.Path))
		to = h.Fresh(to.Path, host.Regular)
	case to.Kind == host.Directory:
		return fmt.Errorf("%s is a directory, which cannot have a hard link", to.Path)
	}
	want := to
	want.Path = have.Path
	summary := fmt.Sprintf("hard-link %s to %s", have.Path, to.Path)
	return l.place(p, have, summary, host.Created(want, h.Content(to)), func(w *host.Writer) error { return w.Link(to.Path, have.Path) })
}

// place plans putting the link where have is. Only a directory has to go first,
// so anything else stays if the link cannot be made.
func (l *link) place(p *resource.Plan, have host.Info, summary string, effect host.Effect, create func(*host.Writer) error) (err error) {
	switch {
	case !have.Exists():
		err = p.RequireParent(have.Path)
	case have.Kind == host.Symlink:
	case !l.ForceUnlink:
		err = fmt.Errorf("%s is a %s; force_unlink = true would replace it with the link", have.Path, have.Kind)
	case have.Kind == host.Directory:
		err = p.Delete(have, 0)
	default:
		summary += ", removing the " + string(have.Kind) + " that is there"
	}
	if err != nil {
		return err
	}
	p.Change(summary, func(_ context.Context, w *host.Writer) error {
		if err := w.Backup(have.Path, linkBackups); err != nil {
			return err
		}
		return create(w)
	}, effect)
	return nil
}

func (l *link) planDelete(h *host.Reader, p *resource.Plan, have host.Info) error {
	isLink := have.Kind == host.Symlink
	if l.Type == "hard" {
		if l.To == "" {
			return fmt.Errorf("deleting the hard link %s needs to, as proof that the file has another name", have.Path)
		}
		to, err := h.FindTarget(string(l.To))
		if err != nil {
			return err
		}
		isLink = have.SameFile(to) && have.Path != to.Path
	}
	if have.Exists() && !isLink {
		return fmt.Errorf("%s is a %s and not the declared %s link, so it is not deleted", have.Path, have.Kind, l.Type)
	}
	return p.Delete(have, 0)
}
