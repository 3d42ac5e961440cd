package resource_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/spf13/afero"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

type Motd struct {
	Path  string `attr:"path,name" doc:"File to write."`
	Text  string `attr:"text,required" doc:"Message shown at login."`
	Width int    `attr:"width" default:"20" doc:"Columns that the message may take."`
}

func (m Motd) Validate() error {
	if len(m.Text) > m.Width {
		return resource.Invalid("text", "it is wider than %d columns", m.Width)
	}
	return nil
}

func (m Motd) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	return p.File(ctx, resource.File{Path: m.Path, Content: host.Bytes([]byte(m.Text + "\n"))})
}

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	types := []*resource.Type{resource.Define[Motd]("motd", "Sets the login message.")}
	for _, text := range []string{"Welcome", "Welcome", "Welcome to this machine"} {
		site := fstest.MapFS{"site.hcl": {Data: fmt.Appendf(nil, `motd "login" { text = %q }`, text)}}
		report, err := engine.Apply(context.Background(),
			engine.Config{FS: afero.FromIOFS{FS: site}, Dir: dir, Types: types},
			engine.Options{StateDir: filepath.Join(dir, "state")})
		fmt.Println("updated:", report.Updated, "error:", err)
	}
	// Output:
	// updated: 1 error: <nil>
	// updated: 0 error: <nil>
	// updated: 0 error: site.hcl:1: Invalid text: It is wider than 20 columns.
}

func ExampleDefine() {
	motd := resource.Define[Motd]("motd", "Sets the login message.")
	for _, p := range motd.Properties {
		fmt.Printf("%s (%s): %s\n", p.Name, p.TypeName(), p.Doc)
	}
	// Output:
	// path (string): File to write.
	// text (string): Message shown at login.
	// width (number): Columns that the message may take.
}
