package resources

import (
	"context"
	"path/filepath"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func cookbookFileType() *resource.Type {
	return resource.Define[cookbookFile]("cookbook_file", "Manages a file that is copied from a cookbook, byte for byte.", fileActions()...).WithExample(`
cookbook_file "/usr/local/bin/rotate" {
  source = "rotate.sh"
  mode   = "0755"
}`)
}

type cookbookFile struct {
	managedFile
	Source   []string `attr:"source" doc:"File in the cookbook's files folder; of a list, the first that exists. The default is the base name of the path."`
	Cookbook string   `attr:"cookbook" doc:"Cookbook that has the file, if not the one that declares the resource."`

	content *host.Content
}

func (c *cookbookFile) Prepare(env resource.Env) (err error) {
	if source, ok := cookbookSource(env, c.Source, c.Cookbook, filepath.Base(string(c.Path))); ok {
		c.content, err = env.File(source)
	}
	return err
}

func (c *cookbookFile) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	return planFile(ctx, p, c.file(p, c.content))
}
