package engine_test

import (
	"context"
	"strings"
	"testing"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

// brittle is a type that panics in the method that its name gives.
type brittle struct {
	In method `attr:"in,name" doc:"Where to panic."`
}

type method string

func (m method) reach(name method) {
	if m == name {
		panic("in " + name)
	}
}

func (*method) TypeName() string { return "string" }

func (m *method) Decode(value any) error {
	*m = method(value.(string))
	m.reach("Decode")
	return nil
}

func (b *brittle) Validate() error            { b.In.reach("Validate"); return nil }
func (b *brittle) Prepare(resource.Env) error { b.In.reach("Prepare"); return nil }

func (b *brittle) Guard(line string) host.Command {
	b.In.reach("Guard")
	return host.Command{Args: host.Shell(line)}
}

func (b *brittle) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	b.In.reach("Plan")
	p.Change("apply", func(context.Context, *host.Writer) error { b.In.reach("Apply"); return nil })
	return p.File(ctx, resource.File{Path: "new", Verify: []resource.Verifier{
		func(context.Context, *host.Reader, string) error { b.In.reach("Verify"); return nil },
	}})
}

func TestAPanicInATypeFailsOnlyThatResource(t *testing.T) {
	for _, c := range []struct {
		method string
		// late makes it happen during the run, and trace is what still runs.
		late  bool
		trace string
	}{
		{"Decode", false, ""}, {"Validate", false, ""}, {"Prepare", false, ""},
		{"Decode", true, "restart"}, {"Validate", true, "restart"}, {"Prepare", true, "restart"},
		{"Guard", false, "restart"}, {"Plan", false, "restart"}, {"Apply", false, "restart"}, {"Verify", false, "restart"},
	} {
		t.Run(c.method, func(t *testing.T) {
			in := `"` + c.method + `"`
			if c.late {
				in = `host::output(["echo", ` + in + `])`
			}
			s := newSite(t, conf("a", delayed("restart"))+"brittle \"b\" {\nonly_if = \"true\"\nin = "+in+"\n}\n"+step("later")+handler("restart"))
			s.Config.Types = append(s.Config.Types, resource.Define[brittle]("brittle", "Panics."))
			result := traced(t, s, c.trace, true).Says("panicked: in " + c.method)
			equal(t, "a stack trace", false, strings.Contains(result.Text(), ".go:"))
			equal(t, "staging files", "", s.Sh("find . -name '.converge-*'"))
		})
	}
}
