package resources

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func executeType() *resource.Type {
	return resource.Define[execute]("execute", "Runs a command. It counts as a change each time, unless a guard or creates stops it.",
		"run: Runs the command.",
	).WithExample(`
execute "generate the key" {
  command = ["openssl", "genrsa", "-out", "key.pem"]
  cwd     = "/etc/app"
  creates = "key.pem"
}`)
}

type execute struct {
	Command resource.Command `attr:"command,name" doc:"A command line for /bin/sh, or a list of arguments that no shell sees."`
	process
}

func (e *execute) Plan(_ context.Context, h *host.Reader, p *resource.Plan) error {
	return e.plan(h, p, host.Command{Args: e.Command})
}

func (e *execute) Guard(line string) host.Command {
	return e.within(host.Command{Args: host.Shell(line)})
}

// process is the properties of every type that runs the user's command.
type process struct {
	Creates     resource.Path     `attr:"creates" doc:"If this path exists, the resource is up to date. A relative path starts at cwd."`
	Cwd         resource.Path     `attr:"cwd,guard" doc:"Working directory. The default is the site's folder."`
	Environment map[string]string `attr:"environment,guard" alias:"env" doc:"Variables to add to the environment."`
	User        resource.Account  `attr:"user,guard" doc:"User to run as, with that user's groups, HOME, USER and LOGNAME."`
	Group       resource.Account  `attr:"group,guard" doc:"Group to run as."`
	Umask       *resource.Mode    `attr:"umask,guard" doc:"File creation mask, such as \"022\"."`
	Returns     []int             `attr:"returns" default:"0" doc:"Exit statuses that mean success."`
	Timeout     time.Duration     `attr:"timeout,guard" default:"1h" doc:"When to end the command and all that it started. A timeout under 10 minutes also limits the guards that share its context."`
	Input       string            `attr:"input" doc:"Text for its standard input, which is otherwise empty."`
	LiveStream  bool              `attr:"live_stream" doc:"Show its output while it runs."`
}

// within returns c set to run in the declared context.
func (r *process) within(c host.Command) host.Command {
	c.Dir, c.Env, c.Umask = string(r.Cwd), r.Environment, r.Umask.Perm()
	c.User, c.Group = string(r.User), string(r.Group)
	c.Timeout = min(r.Timeout, host.DefaultTimeout)
	return c
}

func (r *process) plan(h *host.Reader, p *resource.Plan, c host.Command) error {
	effects := []host.Effect{host.Opaque{}}
	if creates := string(r.Creates); creates != "" {
		if r.Cwd != "" && !filepath.IsAbs(creates) {
			creates = string(r.Cwd) + "/" + creates
		}
		made, err := h.FindTarget(creates)
		if err != nil || made.Exists() {
			return err
		}
		effects = append(effects, host.Promised(made.Path))
	}
	c = r.within(c)
	c.Returns, c.Timeout, c.Input, c.Live, c.Sensitive = r.Returns, r.Timeout, r.Input, r.LiveStream, p.Sensitive()
	step := p.Run("run "+c.String(), c, effects...)
	if c.Script != "" && !c.Sensitive {
		step.Notes = strings.Split(strings.TrimSpace(c.Script), "\n")
	}
	return nil
}
