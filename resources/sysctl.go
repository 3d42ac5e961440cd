package resources

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/pattern"
)

func sysctlType() *resource.Type {
	return resource.Define[sysctl]("sysctl", "Sets a kernel parameter, now and at boot.",
		"apply: Sets the live value, then writes it to 99-converge-KEY.conf.",
		"remove: Deletes the file. The live value stays until the next boot.",
	).WithExample(`
sysctl "net.ipv4.ip_local_port_range" {
  value = [20000, 60000]
}`)
}

type sysctl struct {
	Key         string        `attr:"key,name" doc:"The parameter, with dots. A dot inside a part is written as a slash: net.ipv4.conf.eth0/100.forwarding."`
	Value       scalars       `attr:"value,required=apply" doc:"Its value. A list is joined with spaces."`
	ConfDir     resource.Path `attr:"conf_dir" default:"/etc/sysctl.d" doc:"Directory for the file."`
	Comment     []string      `attr:"comment" doc:"Lines of comment for the file."`
	IgnoreError bool          `attr:"ignore_error" doc:"Write the file even if the kernel lacks the parameter or refuses the value."`
}

// sysctlValue is what a parameter is predicted to be.
type sysctlValue string

var sysctlKey = pattern.Lazy(`^\w+([./][\w:@+-]+)+$`)

func (s *sysctl) Validate() error {
	if !sysctlKey().MatchString(s.Key) {
		return resource.Invalid("key", "%q is not the name of a kernel parameter, such as vm.swappiness", s.Key)
	}
	return oneLine("value", s.Value...)
}

// procPath follows sysctl.d(5): if the first separator is a dot, dots and
// slashes change places.
func (s *sysctl) procPath() string {
	if s.Key[strings.IndexAny(s.Key, "./")] == '/' {
		return "/proc/sys/" + s.Key
	}
	return "/proc/sys/" + strings.NewReplacer(".", "/", "/", ".").Replace(s.Key)
}

func (s *sysctl) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	value, optional := strings.Join(s.Value, " "), ""
	if s.IgnoreError {
		optional = "-"
	}
	text := fmt.Sprintf("%s%s%s%s = %s\n", managedHeader, commentLines(strings.Join(s.Comment, "\n")), optional, s.Key, value)
	f := systemFile(p, fmt.Sprintf("%s/99-converge-%s.conf", s.ConfDir, strings.ReplaceAll(s.Key, "/", ".")), text, 0o644)
	if p.Action() == "remove" {
		return planFileRemoval(p, f)
	}
	// The live value goes first, so that one the kernel refuses is not kept.
	if err := s.planLive(h, p, value); err != nil {
		return err
	}
	if err := ensureDirectory(ctx, p, resource.Directory{Path: string(s.ConfDir), Parents: true}); err != nil {
		return err
	}
	return p.File(ctx, f)
}

func (s *sysctl) live(h *host.Reader) (string, error) {
	if value, ok := host.Assumed[sysctlValue](h, s.procPath()); ok {
		return string(value), nil
	}
	data, err := h.ReadFile(s.procPath())
	return strings.Join(strings.Fields(string(data)), " "), err
}

func (s *sysctl) planLive(h *host.Reader, p *resource.Plan, value string) error {
	have, err := s.live(h)
	switch {
	case err != nil && s.IgnoreError:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		p.Missing(fmt.Errorf("the kernel has no parameter %s", s.Key))
	case err != nil || sameSysctl(have, value):
		return err
	}
	summary := fmt.Sprintf("change %s from %s to %s", s.Key, host.Quote(have), host.Quote(value))
	command := host.Command{Args: []string{"sysctl", "-w", s.Key + "=" + value}, Dir: "/", Sensitive: p.Sensitive()}
	if command.Sensitive {
		summary = "change " + s.Key
	}
	p.Change(summary, func(ctx context.Context, w *host.Writer) error {
		_, err := w.Run(ctx, command)
		// sysctl exits 0 where /proc/sys is read-only, as in a container.
		if now, _ := s.live(w.Reader()); err == nil && now == have {
			err = fmt.Errorf("the kernel left %s as it was; it may be read-only here, or round the value", s.Key)
		}
		if err != nil && s.IgnoreError && ctx.Err() == nil {
			w.Note(err.Error())
			return host.ErrUnchanged
		}
		return err
	}, host.Assume(s.procPath(), sysctlValue(value)))
	return nil
}

// sameSysctl compares word by word. The kernel prints in decimal the numbers
// that it also reads in octal and hexadecimal.
func sameSysctl(have, want string) bool {
	return slices.EqualFunc(strings.Fields(have), strings.Fields(want), func(have, want string) bool {
		number, err := strconv.ParseInt(want, 0, 64)
		return have == want || err == nil && have == strconv.FormatInt(number, 10)
	})
}
