package resources

import (
	"context"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func fileType() *resource.Type {
	return resource.Define[file]("file", "Manages a file whose content is given in the recipe.", fileActions()...).WithExample(`
file "/etc/motd" {
  content = "This is ${node.name}.\n"
  owner   = "root"
  mode    = "0644"
}`)
}

type file struct {
	managedFile
	Content *string `attr:"content" doc:"What the file holds. If unset, an existing file keeps its content and a new one is empty."`
}

func (f *file) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	var content *host.Content
	if f.Content != nil {
		content = host.Bytes([]byte(*f.Content))
	}
	return planFile(ctx, p, f.file(p, content))
}
