package resources

import (
	"context"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func scriptType() *resource.Type {
	return resource.Define[script]("script", "Runs a script, from a file, with any interpreter.",
		"run: Runs the script.",
	).WithExample(`
script "seed" {
  interpreter = "python3"
  creates     = "/etc/app/seed"
  code        = "import secrets; open('/etc/app/seed', 'w').write(secrets.token_hex())"
}`)
}

type script struct {
	Interpreter string `attr:"interpreter,required" doc:"Program that is given the script's file."`
	Code        string `attr:"code,required" doc:"The script."`
	Flags       string `attr:"flags" doc:"Options for the interpreter."`
	process
}

func (s *script) Plan(_ context.Context, h *host.Reader, p *resource.Plan) error {
	return s.plan(h, p, host.Command{Args: strings.Fields(s.Interpreter + " " + s.Flags), Script: s.Code})
}
