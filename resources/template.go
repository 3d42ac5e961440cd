package resources

import (
	"context"
	"path/filepath"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func templateType() *resource.Type {
	return resource.Define[template]("template", "Manages a file that is rendered from a template.", fileActions()...).WithExample(`
template "/etc/app.conf" {
  source    = "app.conf.tpl"
  variables = { port = 8080 }
  mode      = "0644"
}`)
}

type template struct {
	managedFile
	Source    []string           `attr:"source" doc:"File in the cookbook's templates folder; of a list, the first that exists. The default is the base name of the path, with .tpl added."`
	Cookbook  string             `attr:"cookbook" doc:"Cookbook that has the template, if not the one that declares the resource."`
	Variables resource.Variables `attr:"variables" doc:"Values that the template reads by name, besides node and facts."`
	Local     bool               `attr:"local" doc:"Read source as a path on the machine, when the resource runs."`

	content *host.Content
}

func (t *template) Prepare(env resource.Env) (err error) {
	if source, ok := cookbookSource(env, t.Source, t.Cookbook, filepath.Base(string(t.Path))+".tpl"); ok && env.Known("local") {
		source.Local = t.Local
		t.content, err = env.Render(source, t.Variables)
	}
	return err
}

func (t *template) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	return planFile(ctx, p, t.file(p, t.content))
}

// cookbookSource says which file of a cookbook the source and cookbook
// properties mean. It is false if that is not known yet, or no action needs it.
func cookbookSource(env resource.Env, names []string, cookbook, fallback string) (resource.Source, bool) {
	known := env.Known("source", "cookbook")
	if len(names) == 0 {
		names, known = []string{fallback}, known && env.Known("path")
	}
	return resource.Source{Cookbook: cookbook, Names: names}, known && !env.Only("delete")
}
