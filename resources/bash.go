package resources

import (
	"context"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func bashType() *resource.Type {
	return resource.Define[bash]("bash", "Runs a bash script, from a file, and stops at the first line that fails.",
		"run: Runs the script.",
	).WithExample(`
bash "build" {
  cwd     = "/usr/local/src/app"
  creates = "/usr/local/bin/app"
  code    = <<-EOT
    ./configure
    make install
  EOT
}`)
}

type bash struct {
	Code             string  `attr:"code,required" doc:"The script. file(\"NAME\") takes it from the cookbook with no need to escape ${."`
	Flags            *string `attr:"flags" doc:"Options for bash, instead of -e -o pipefail."`
	GuardInterpreter string  `attr:"guard_interpreter,guard" default:"default" enum:"default,bash" doc:"With bash, command guards run in bash and in the script's context: cwd, environment, user, group and umask."`
	process
}

func (b *bash) Plan(_ context.Context, h *host.Reader, p *resource.Plan) error {
	flags := "-e -o pipefail"
	if b.Flags != nil {
		flags = *b.Flags
	}
	return b.plan(h, p, host.Command{Args: append([]string{"bash"}, strings.Fields(flags)...), Script: b.Code})
}

func (b *bash) Guard(line string) host.Command {
	if b.GuardInterpreter == "bash" {
		return b.within(host.Command{Args: []string{"bash", "-c", line}})
	}
	return host.Command{Args: host.Shell(line)}
}
