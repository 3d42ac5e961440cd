package engine_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/spf13/afero"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/events"
	"github.com/converge/converge/resources"
)

func ExampleApply() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	// An embed.FS goes in the same place.
	site := fstest.MapFS{"site.hcl": {Data: []byte(`file "motd" { content = "This is ${node.name}." }`)}}
	config := engine.Config{FS: afero.FromIOFS{FS: site}, Dir: dir, Types: resources.Builtin(), NodeName: "web01"}
	printer := events.HandlerFunc(func(e events.Event) {
		if e.Kind == events.ResourceUpdated || e.Kind == events.ResourceUpToDate {
			fmt.Println(e.Kind, e.Resource)
		}
	})
	options := engine.Options{StateDir: filepath.Join(dir, "state"), Handlers: []events.Handler{printer}}
	for range 2 {
		report, err := engine.Apply(context.Background(), config, options)
		fmt.Println("changed:", report.Changed(), "error:", err)
	}
	// Output:
	// resource_updated file[motd]
	// changed: true error: <nil>
	// resource_up_to_date file[motd]
	// changed: false error: <nil>
}

func ExampleCompile() {
	memory := fstest.MapFS{"site.hcl": {Data: []byte(`
package "nginx" {}
service "nginx" { action = ["enable", "start"] }
`)}}
	site, err := engine.Compile(context.Background(), engine.Config{FS: afero.FromIOFS{FS: memory}, Types: resources.Builtin()})
	if err != nil {
		panic(err)
	}
	for _, r := range site.Resources() {
		fmt.Println(r.ID, r.Actions)
	}
	// Output:
	// package[nginx] [install]
	// service[nginx] [enable start]
}

func ExampleDiagnostics() {
	memory := fstest.MapFS{"site.hcl": {Data: []byte(`file "motd" { contents = "Hello" }`)}}
	_, err := engine.Compile(context.Background(), engine.Config{FS: afero.FromIOFS{FS: memory}, Types: resources.Builtin()})
	for _, mistake := range engine.Diagnostics(err) {
		fmt.Println(mistake.Position(), mistake.Summary)
	}
	// Output: site.hcl:1 Unknown property
}

func ExampleSite_Run() {
	memory := fstest.MapFS{"site.hcl": {Data: []byte(`
execute "build" {
  command = "make"
  notifies "run" { resource = "execute[deploy]" }
}
execute "deploy" {
  command = "make deploy"
  action  = "nothing"
}`)}}
	site, err := engine.Compile(context.Background(), engine.Config{FS: afero.FromIOFS{FS: memory}, Types: resources.Builtin()})
	if err != nil {
		panic(err)
	}
	// A why-run writes nothing, not even its state directory.
	report, err := site.Run(context.Background(), engine.Options{WhyRun: true, StateDir: "state"})
	if err != nil {
		panic(err)
	}
	for _, action := range report.Actions {
		fmt.Println("would", action.Name, action.Resource)
		for _, cause := range action.Causes {
			fmt.Println("  because of", cause.Resource)
		}
	}
	// Output:
	// would run execute[build]
	// would run execute[deploy]
	//   because of execute[build]
}
