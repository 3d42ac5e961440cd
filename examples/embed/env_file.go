package main

import (
	"context"
	"maps"
	"slices"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func envFileType() *resource.Type {
	return resource.Define[envFile]("env_file", "Writes variables to a file that a shell can source.")
}

type envFile struct {
	Path   string            `attr:"path,name" doc:"File to write."`
	Values map[string]string `attr:"values,required" doc:"The variables, by name."`
	resource.Access
}

// Plan only says what the file should be. The engine compares, shows the diff
// and, unless this is a why-run, replaces the file.
func (e envFile) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(e.Values)) {
		text = append(text, name+"="+host.Quote(e.Values[name])+"\n"...)
	}
	return p.File(ctx, resource.File{Path: e.Path, Content: host.Bytes(text), Access: e.Access})
}
