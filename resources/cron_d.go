package resources

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/pattern"
)

func cronDType() *resource.Type {
	return resource.Define[cronJob]("cron_d", "Manages a cron job, in a file of its own in /etc/cron.d.",
		"create: Writes the file if it differs.",
		"create_if_missing: Writes the file only if nothing is there.",
		"delete: Deletes the file.",
	).WithExample(`
cron_d "backup" {
  command = "tar -czf /var/backups/etc-$(date +%F).tgz /etc"
  minute  = 30
  hour    = 2
  weekday = "mon-fri"
}`)
}

type cronJob struct {
	Name        string            `attr:"cron_name,name" doc:"Name of the file: letters, digits, _ and -, since cron skips any other."`
	Command     string            `attr:"command,required=create|create_if_missing" doc:"Command line for the shell. A % in it is text, and not the line break that cron would make of it."`
	Minute      cronMinute        `attr:"minute" default:"*" doc:"Minutes, 0 to 59. Like the other times: a number, *, a range or a list of them, and a range or * may end in /STEP."`
	Hour        cronHour          `attr:"hour" default:"*" doc:"Hours, 0 to 23."`
	Day         cronDay           `attr:"day" default:"*" doc:"Days of the month, 1 to 31."`
	Month       cronMonth         `attr:"month" default:"*" doc:"Months, 1 to 12 or by name."`
	Weekday     cronWeekday       `attr:"weekday" default:"*" doc:"Days of the week, 0 to 7 (both Sunday) or by name."`
	Predefined  string            `attr:"predefined_value" enum:"@reboot,@yearly,@annually,@monthly,@weekly,@daily,@midnight,@hourly" doc:"Schedule in place of the five times."`
	User        accountName       `attr:"user" default:"root" doc:"User that runs it, who must exist."`
	MailTo      *string           `attr:"mailto" doc:"Where its output is mailed; \"\" for nowhere."`
	Path        *string           `attr:"path" doc:"Its PATH."`
	Shell       *string           `attr:"shell" doc:"Shell that runs the command."`
	Home        *string           `attr:"home" doc:"Its HOME."`
	RandomDelay *int              `attr:"random_delay" doc:"Most minutes by which to delay it. Only cronie does so."`
	Environment map[string]string `attr:"environment" doc:"Other variables for it. cron expands nothing in them."`
	Comment     string            `attr:"comment" doc:"Comment to put above it."`
	Mode        resource.Mode     `attr:"mode" default:"\"0600\"" doc:"Permissions of the file."`
}

// maxCronLine is the longest command or variable that cron reads whole.
const maxCronLine = 998

var (
	cronFileName = pattern.Lazy(`^[\w-]+$`)
	cronVariable = pattern.Lazy(`^[A-Za-z_]\w*$`)
	// cronPercent finds each %, and steps over what is escaped already.
	cronPercent = pattern.Lazy(`\\.|%`)
)

func (c *cronJob) Validate() error {
	switch {
	case !cronFileName().MatchString(c.Name):
		return resource.Invalid("cron_name", "the name %q is one that cron would skip: use only letters, digits, underscores and hyphens", c.Name)
	case c.Predefined != "" && c.times() != "* * * * *":
		return resource.Invalid("predefined_value", "predefined_value takes the place of minute, hour, day, month and weekday; set one or the other")
	case c.Mode&0o022 != 0:
		return resource.Invalid("mode", "the mode is one that cron would skip: its group or others can write the file")
	case len(c.command()) > maxCronLine:
		return resource.Invalid("command", "the command is longer than the %d bytes that cron reads; put it in a script", maxCronLine)
	}
	_, err := c.variables()
	return errors.Join(err, oneLine("command", c.command()))
}

func (c *cronJob) times() string {
	return fmt.Sprintf("%s %s %s %s %s", c.Minute, c.Hour, c.Day, c.Month, c.Weekday)
}

func (c *cronJob) command() string {
	return cronPercent().ReplaceAllStringFunc(strings.TrimSpace(c.Command), func(match string) string {
		return `\` + strings.TrimPrefix(match, `\`)
	})
}

func (c *cronJob) variables() (string, error) {
	values := map[string]string{}
	maps.Copy(values, c.Environment)
	for name, value := range map[string]*string{"MAILTO": c.MailTo, "PATH": c.Path, "SHELL": c.Shell, "HOME": c.Home} {
		if value != nil {
			values[name] = *value
		}
	}
	if c.RandomDelay != nil {
		values["RANDOM_DELAY"] = fmt.Sprint(*c.RandomDelay)
	}
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value, ok := cronValue(values[name])
		switch {
		case !cronVariable().MatchString(name):
			return "", resource.Invalid("environment", "%q cannot name a variable", name)
		case !ok || len(name+"="+value) > maxCronLine:
			return "", fmt.Errorf("cron cannot read the value of %s: it has a line break, is too long, or has both kinds of quote and needs quoting", name)
		}
		lines.WriteString(name + "=" + value + "\n")
	}
	return lines.String(), nil
}

// cronValue quotes a value that cron would trim or unquote. It has no escapes.
func cronValue(value string) (string, bool) {
	if oneLine("", value) != nil {
		return "", false
	}
	if value != "" && value == strings.TrimSpace(value) && strings.IndexAny(value, `"'`) != 0 {
		return value, true
	}
	for _, quote := range []string{`"`, `'`} {
		if !strings.Contains(value, quote) {
			return quote + value + quote, true
		}
	}
	return "", false
}

func (c *cronJob) text() (string, error) {
	variables, err := c.variables()
	schedule := c.Predefined
	if schedule == "" {
		schedule = c.times()
	}
	return fmt.Sprintf("%s%s%s%s %s %s\n", managedHeader, commentLines(c.Comment), variables, schedule, c.User, c.command()), err
}

func (c *cronJob) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	text, err := c.text()
	if err != nil {
		return err
	}
	if p.Action() != "delete" {
		if c.command() == "" {
			return errors.New("the command is empty")
		}
		if err := requireUser(ctx, p, string(c.User)); err != nil {
			return err
		}
	}
	f := systemFile(p, "/etc/cron.d/"+c.Name, text, c.Mode)
	f.OnlyIfMissing = p.Action() == "create_if_missing"
	return planFile(ctx, p, f)
}
