package account

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/providers/pattern"
)

// Sudoers is the content of a file in sudoers.d. Users and Groups are names;
// the rest is in sudoers' own syntax.
type Sudoers struct {
	Users, Groups           []string
	Host, RunAs             string
	Commands, Defaults      []string
	Aliases                 []CommandAlias
	KeepEnv, DiscardFromEnv []string

	NoPasswd, NoExec, SetEnv bool
}

// CommandAlias names a list of commands.
type CommandAlias struct {
	Name     string
	Commands []string
}

var (
	plainSudoName = pattern.Lazy(`^[a-z_][a-z0-9_.-]*$`)
	sudoList      = pattern.Lazy(`^[\w.,:%@!#+*/ -]+$`)
	aliasName     = pattern.Lazy(`^[A-Z][A-Z0-9_]*$`)
	envPattern    = pattern.Lazy(`^[\w* ]+$`)
	escapeOrHash  = pattern.Lazy(`\\.|#`)
)

// Render returns the text of the file. No value can add a line to it.
func (s Sudoers) Render() (string, error) {
	var text strings.Builder
	var errs []error
	check := func(what string, pattern *regexp.Regexp, value string) string {
		if !pattern.MatchString(value) {
			errs = append(errs, fmt.Errorf("%.60q cannot be %s", value, what))
		}
		return value
	}
	line := func(format string, args ...any) {
		line := fmt.Sprintf(format, args...)
		if strings.ContainsAny(line, "\n\r\x00") || strings.HasSuffix(strings.TrimSpace(line), `\`) {
			errs = append(errs, errors.New("a command or default cannot hold a line break or end in a backslash"))
		}
		text.WriteString(line + "\n")
	}
	for _, alias := range s.Aliases {
		line("Cmnd_Alias %s = %s", check("an alias", aliasName(), strings.ToUpper(alias.Name)), sudoCommand(strings.Join(alias.Commands, ", ")))
	}
	for _, name := range s.KeepEnv {
		line(`Defaults env_keep += "%s"`, check("a variable's name", envPattern(), name))
	}
	for _, name := range s.DiscardFromEnv {
		line(`Defaults env_keep -= "%s"`, check("a variable's name", envPattern(), name))
	}
	who, err := s.who()
	if who == "" {
		return text.String(), errors.Join(append(errs, err)...)
	}
	if len(s.Defaults) > 0 {
		line("Defaults:%s %s", who, strings.Join(s.Defaults, ","))
	}
	hosts, runAs := check("a list of hosts", sudoList(), s.Host), check("who to run as", sudoList(), s.RunAs)
	for _, command := range s.Commands {
		line("%s %s=(%s) %s%s", who, hosts, runAs, s.tags(), sudoCommand(command))
	}
	return text.String(), errors.Join(errs...)
}

func (s Sudoers) tags() (tags string) {
	if s.NoExec {
		tags += "NOEXEC:"
	}
	if s.NoPasswd {
		tags += "NOPASSWD:"
	}
	if s.SetEnv {
		tags += "SETENV:"
	}
	return tags
}

func (s Sudoers) who() (string, error) {
	var names []string
	for i, name := range slices.Concat(s.Users, s.Groups) {
		prefix := ""
		if i >= len(s.Users) {
			prefix, name = "%", strings.TrimPrefix(name, "%")
		}
		// sudo reads these as an id or a non-Unix group even when they are escaped.
		if name == "" || name[0] == '#' || name[0] == ':' || strings.Contains(name, "\x00") {
			return "", fmt.Errorf("%.60q cannot name a user or group", name)
		}
		names = append(names, prefix+sudoName(name))
	}
	return strings.Join(names, ","), nil
}

// sudoName writes a name so that sudo reads it as one name, and not as ALL, an
// alias, a group or a negation. Quotes would not do: "%x" is still a group.
func sudoName(name string) string {
	if plainSudoName().MatchString(name) {
		return name
	}
	var escaped strings.Builder
	for i, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || i > 0 && ('A' <= c && c <= 'Z' || '0' <= c && c <= '9') {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, `\x%02x`, c)
		}
	}
	return escaped.String()
}

// sudoCommand escapes #. As a comment it would cut the arguments off, and a
// command without arguments allows any.
func sudoCommand(command string) string {
	return escapeOrHash().ReplaceAllStringFunc(command, func(match string) string {
		return `\` + strings.TrimPrefix(match, `\`)
	})
}

// CheckSudoers has visudo parse a file.
func CheckSudoers(ctx context.Context, h *host.Reader, path string, sensitive bool) error {
	_, err := h.Query(ctx, host.Command{Args: []string{"visudo", "-c", "-f", path}, Dir: "/", Sensitive: sensitive})
	return err
}
