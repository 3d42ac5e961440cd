package resources

import (
	"context"
	"fmt"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func directoryType() *resource.Type {
	return resource.Define[directory]("directory", "Manages a directory.",
		"create: Makes the directory and sets its owner and mode, but not those of its contents.",
		"delete: Deletes the directory. A symbolic link is deleted, and not its target.",
	).WithExample(`
directory "/srv/app/releases" {
  recursive = true
  owner     = "www-data"
  mode      = "0750"
}`)
}

type directory struct {
	Path resource.Path `attr:"path,name" doc:"Directory to manage."`
	resource.Access
	Recursive bool `attr:"recursive" doc:"For create, make missing parents, with the default owner and mode. For delete, delete the contents too."`
}

func (d *directory) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	if p.Action() == "delete" {
		return deleteDirectory(p, string(d.Path), d.Recursive)
	}
	return p.Directory(ctx, resource.Directory{Path: string(d.Path), Access: d.Access, Parents: d.Recursive})
}

func deleteDirectory(p *resource.Plan, path string, recursive bool) error {
	have, err := p.Host().Find(path)
	switch {
	case err != nil:
		return err
	case have.Exists() && have.Kind != host.Directory && have.Kind != host.Symlink:
		return fmt.Errorf("%s is a %s, not a directory", have.Path, have.Kind)
	case have.Kind != host.Directory || recursive:
		return p.Delete(have, 0)
	}
	names, err := p.Host().ReadDir(have.Path)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		return fmt.Errorf("%s is not empty; recursive = true would delete its contents", have.Path)
	}
	p.Change("delete the empty directory "+have.Path, func(_ context.Context, w *host.Writer) error {
		return w.Remove(have.Path)
	}, host.Removed(have.Path))
	return nil
}
