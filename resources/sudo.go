package resources

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/account"
	"github.com/converge/converge/providers/pattern"
)

func sudoType() *resource.Type {
	return resource.Define[sudo]("sudo", "Manages a file in /etc/sudoers.d. New content must pass visudo.",
		"create: Writes the file if it differs.",
		"delete: Deletes the file.",
	).WithExample(`
sudo "deploy" {
  users    = "deploy"
  commands = ["/usr/bin/systemctl restart app"]
  nopasswd = true
}`)
}

const sudoersDir = "/etc/sudoers.d"

type sudo struct {
	Filename        string             `attr:"filename,name" doc:"Name of the file. Each . and ~ becomes __, since sudo skips such names."`
	Users           []string           `attr:"users" doc:"Names of the users that the rules are for. Each is taken as text, never as sudoers syntax."`
	Groups          []string           `attr:"groups" doc:"Names of the groups that the rules are for, with or without a leading %."`
	Commands        []string           `attr:"commands" default:"ALL" doc:"What they may run, in sudoers syntax; each makes one rule."`
	Host            string             `attr:"host" default:"ALL" doc:"Hosts on which the rules apply."`
	RunAs           string             `attr:"runas" default:"ALL" doc:"Who they may run the commands as, such as \"postgres\" or \"ALL:ALL\"."`
	NoPasswd        bool               `attr:"nopasswd" doc:"Do not ask for a password."`
	NoExec          bool               `attr:"noexec" doc:"Keep the commands from starting other programs."`
	SetEnv          bool               `attr:"setenv" doc:"Let them keep or set environment variables."`
	Defaults        []string           `attr:"defaults" doc:"Settings for these users and groups, such as \"!requiretty\"."`
	Aliases         []sudoAlias        `attr:"command_aliases" doc:"Aliases that commands can use, each an object with name and command_list."`
	EnvKeepAdd      []string           `attr:"env_keep_add" doc:"Variables that sudo is to keep, for every user."`
	EnvKeepSubtract []string           `attr:"env_keep_subtract" doc:"Variables that sudo is no longer to keep, for every user."`
	Template        string             `attr:"template" doc:"Template of the cookbook that gives the whole file, in place of the other properties."`
	Variables       resource.Variables `attr:"variables" doc:"Values that the template reads by name."`

	rendered *host.Content
}

type sudoAlias struct {
	Name     string   `attr:"name,required" doc:"Name of the alias, which is put in upper case."`
	Commands []string `attr:"command_list,required" doc:"Commands that it stands for."`
}

func (s *sudo) Validate() error {
	switch who := len(s.Users) + len(s.Groups); {
	case s.Filename == "" || strings.ContainsAny(s.Filename, "/\n\x00"):
		return resource.Invalid("filename", "%q cannot name a file in %s", s.Filename, sudoersDir)
	case s.Template != "" && who > 0:
		return resource.Invalid("template", "a template gives the whole file, so users and groups cannot be set with it")
	case len(s.Defaults) > 0 && who == 0:
		return resource.Invalid("defaults", "defaults needs users or groups to apply to")
	}
	_, err := s.sudoers().Render()
	return err
}

func (s *sudo) Prepare(env resource.Env) (err error) {
	switch {
	case env.Only("delete") || !env.Known("template"):
	case s.Template != "":
		s.rendered, err = env.Render(resource.Source{Names: []string{s.Template}}, s.Variables)
	case s.Users == nil && s.Groups == nil && s.Aliases == nil && s.EnvKeepAdd == nil && s.EnvKeepSubtract == nil &&
		env.Known("users", "groups", "command_aliases", "env_keep_add", "env_keep_subtract"):
		err = errors.New("it needs users, groups, command_aliases, env_keep_add, env_keep_subtract or template")
	}
	return err
}

func (s *sudo) sudoers() account.Sudoers {
	sudoers := account.Sudoers{
		Users: s.Users, Groups: s.Groups, Host: s.Host, RunAs: s.RunAs, Commands: s.Commands,
		Defaults: s.Defaults, KeepEnv: s.EnvKeepAdd, DiscardFromEnv: s.EnvKeepSubtract,
		NoPasswd: s.NoPasswd, NoExec: s.NoExec, SetEnv: s.SetEnv,
	}
	for _, alias := range s.Aliases {
		sudoers.Aliases = append(sudoers.Aliases, account.CommandAlias(alias))
	}
	return sudoers
}

var sudoersInclude = pattern.Lazy(`(?m)^\s*[@#]includedir\s+"?` + regexp.QuoteMeta(sudoersDir))

func (s *sudo) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	text, err := s.sudoers().Render()
	if err != nil {
		return err
	}
	f := systemFile(p, sudoersDir+"/"+strings.NewReplacer(".", "__", "~", "__").Replace(s.Filename), managedHeader+text, 0o440)
	if s.rendered != nil {
		f.Content = s.rendered
	}
	sensitive := p.Sensitive()
	f.Verify = []resource.Verifier{func(ctx context.Context, h *host.Reader, staged string) error {
		return account.CheckSudoers(ctx, h, staged, sensitive)
	}}
	if err := planFile(ctx, p, f); err != nil || p.Action() == "delete" {
		return err
	}
	if _, err := h.LookPath("visudo"); err != nil && p.Changed() {
		p.Missing(fmt.Errorf("visudo must check the rules, so install sudo first: %w", err))
	}
	if main, err := h.ReadFile("/etc/sudoers"); err == nil && !sudoersInclude().Match(main) {
		p.Log("warn", "/etc/sudoers does not include "+sudoersDir+", so these rules have no effect")
	}
	return nil
}
