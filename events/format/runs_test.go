package format_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

// run builds a sequence of events as the engine would send it.
type run []events.Event

func started(whyRun bool, total int) run {
	return run{
		{Kind: events.RunStarted, Version: events.Version, NodeName: "web01", Path: "site.hcl", WhyRun: whyRun},
		{Kind: events.RecipeFileLoaded, Path: "cookbooks/nginx/recipes/default.hcl"},
		{Kind: events.ConvergeStart, Counts: events.Counts{Total: total}},
	}
}

// action puts a start before body, and names the action in body's own events.
func action(recipe, resource, name string, body ...events.Event) run {
	r := append(run{{Kind: events.ResourceActionStart, Recipe: recipe}}, body...)
	for i := range r {
		if r[i].Resource == "" {
			r[i].Resource, r[i].Action = resource, name
		} else {
			r[i].Depth++
		}
	}
	return r
}

func (r run) notified(causes ...events.Cause) run {
	r[0].Causes = causes
	return r
}

func (r run) then(more ...events.Event) run { return append(r, more...) }

func noon() time.Time { return time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC) }

// timed lets a millisecond pass before each event, and an action's own time too.
func (r run) timed() run {
	now := noon()
	for i := range r {
		now = now.Add(time.Millisecond)
		if r[i].Resource != "" {
			now = now.Add(time.Duration(r[i].Seconds * float64(time.Second)))
		}
		r[i].Time = now
	}
	return r
}

// send gives f the events, and closes it.
func (r run) send(f format.Formatter) error {
	for _, e := range r {
		if e.Time.IsZero() {
			e.Time = noon()
		}
		f.Handle(e)
	}
	return f.Close()
}

func sampleRuns() map[string]run {
	return map[string]run{
		"success": successfulRun(), "why_run": whyRun(), "failure": failedRun(), "compile": failedCompile(), "hostile": hostileRun(hostile),
	}
}

func largeRun(size int, end func(i int) events.Event) run {
	r := started(false, size)
	for i := range size {
		r = append(r, action("nginx", fmt.Sprintf("file[/etc/nginx/conf.d/%d.conf]", i), "create", end(i))...)
	}
	return r.then(events.Event{Kind: events.RunCompleted, Counts: events.Counts{Total: size}})
}

func upToDate() events.Event { return events.Event{Kind: events.ResourceUpToDate} }

func updated(changes ...events.Change) events.Event {
	return events.Event{Kind: events.ResourceUpdated, Changes: changes}
}

func progress(percent int) events.Event {
	return events.Event{Kind: events.ResourceUpdateProgress, Progress: percent}
}

func delayed(resource string) events.Cause {
	return events.Cause{Resource: resource, Timing: "delayed"}
}

func configChange() events.Change {
	return events.Change{
		Summary: "update /etc/nginx/nginx.conf",
		Diff:    "--- /etc/nginx/nginx.conf\n+++ /etc/nginx/nginx.conf\n@@ -1,3 +1,2 @@\n user www-data;\n--- old\n-workers 2;\n+workers 4;\n\\ No newline at end of file\n",
	}
}

func declaration() *events.Excerpt {
	return &events.Excerpt{File: "recipes/app.hcl", Line: 8, Column: 1, Source: []string{`execute "migrate" {`, `  command = "./migrate"`, "}"}}
}

func mistakes() []events.Diagnostic {
	return []events.Diagnostic{
		{Summary: `Unknown property "mdoe"`, Detail: `Did you mean "mode"?`, Excerpt: events.Excerpt{File: "site.hcl", Line: 4, Column: 3, Width: 4, Source: []string{`  mdoe = "0644"`}}},
		{Warning: true, Summary: "Nothing is called file[/etc/mtod]", Excerpt: events.Excerpt{File: "site.hcl", Line: 12}},
		{Summary: `No cookbook "ngnix"`, Detail: "The cookbooks are:\nnginx"},
	}
}

func successfulRun() run {
	return slices.Concat(
		slices.Insert(started(false, 9), 1, events.Event{Kind: events.LockWaiting, Message: "waiting for process 4242, which holds the lock"}),
		run{{Kind: events.Warning, Message: "1 warning", Diagnostics: mistakes()[:1]}},
		action("nginx", "package[nginx]", "install", upToDate()),
		action("nginx", "template[/etc/nginx/nginx.conf]", "create", updated(configChange())),
		action("nginx", "execute[init]", "run", events.Event{Kind: events.ResourceSkipped, Reason: `not_if "test -e /srv/x"`}),
		action("nginx", "nginx_site[blog]", "enable", action("nginx", "link[/etc/nginx/blog]", "create", upToDate()).then(upToDate())...),
		action("nginx", "nginx_site[shop]", "enable", action("other", "file[/etc/shop.key]", "create",
			updated(events.Change{Summary: "create /etc/shop.key", Notes: []string{"no diff: the content is sensitive"}})).then(updated())...),
		action("app", "log[hidden]", "write", events.Event{Kind: events.Log, Level: "debug", Message: "hidden"}, upToDate()),
		action("app", "log[disk]", "write", events.Event{Kind: events.Log, Level: "error", Message: "The disk is full.\nFree some space."}, upToDate()),
		action("app", "remote_file[/srv/app.tar]", "create", progress(0), progress(10), progress(60), progress(100),
			events.Event{Kind: events.ResourceUpdated, Seconds: 72.4, Changes: []events.Change{{Summary: "download /srv/app.tar"}}}),
		action("app", "execute[build]", "run",
			events.Event{Kind: events.ResourceRetrying, Error: "`make` exited 2", Message: "retrying in 2s (1 of 3)"},
			events.Event{Kind: events.ResourceOutput, Message: "cc -o app app.c"},
			updated(events.Change{Summary: "run `make`"})),
		action("app", "execute[migrate]", "run", events.Event{
			Kind: events.ResourceFailed, Ignored: true, Error: "`./migrate` exited 1", Output: "no database\n", Declaration: declaration(), Diagnostics: mistakes()[:1],
		}),
		action("nginx", "service[nginx]", "reload", updated(events.Change{Summary: "reload nginx"})).notified(
			events.Cause{Resource: "file[/etc/a]", Timing: "immediately", Replayed: true},
			delayed("file[/etc/b]"), delayed("file[/etc/c]"), delayed("file[/etc/d]"), delayed("file[/etc/e]")),
		action("nginx", "service[cron]", "start", upToDate()).notified(delayed("file[/etc/b]")),
		run{
			{Kind: events.Warning, Message: "dropped a notification for service[old], which is no longer declared"},
			{Kind: events.RunCompleted, Seconds: 75.2, Counts: events.Counts{Updated: 6, Skipped: 1, Failed: 1, Total: 14}},
		},
	)
}

func whyRun() run {
	return slices.Concat(
		started(true, 3),
		action("app", "template[/etc/nginx/nginx.conf]", "create", events.Event{
			Kind: events.ResourceUpdated, Changes: []events.Change{configChange()}, Assumptions: []string{"an earlier command creates /etc/nginx"},
		}),
		action("app", "bash[build]", "run", updated(events.Change{Summary: "run the bash script", Notes: []string{"cd /srv", "make"}, Opaque: true})),
		action("app", "file[/srv/version]", "create", events.Event{Kind: events.ResourceUpdated, Unknown: "/srv/app does not exist yet"}),
		run{{Kind: events.RunCompleted, WhyRun: true, Seconds: 0.0314, Counts: events.Counts{Updated: 2, Unpredictable: 1, Total: 3}}},
	)
}

func failedRun() run {
	const cause = "execute[migrate]: `./migrate` exited 1"
	inner := action("app", "execute[migrate]", "run", events.Event{
		Kind: events.ResourceFailed, Changes: []events.Change{{Summary: "create /srv/app"}},
		Error: "`./migrate` exited 1", Output: "connecting\n\nno database\n", Declaration: declaration(),
	})
	return slices.Concat(
		started(false, 1),
		action("app", "app_release[v2]", "deploy", inner.then(events.Event{Kind: events.ResourceFailed, Error: cause})...),
		run{{Kind: events.RunFailed, Error: cause, Seconds: 1.26, Counts: events.Counts{Failed: 2, Total: 2, Pending: 1}}},
	)
}

func failedCompile() run {
	return started(false, 0)[:2].then(events.Event{Kind: events.RunFailed, Error: "the site has 2 mistakes", Diagnostics: mistakes()})
}

// hostile holds one of each kind of character that must not reach a terminal.
const hostile = "a\x1b[2J\r\x00\x7f\u009b\u202e\u2028\U000e0041\xffz"

// hostileMarkup would end a script, a CDATA section, a comment or an attribute.
const hostileMarkup = `</script><img src="x">]]>--></pre>&nbsp;{}'` + "\ufffe"

func hostileRun(hostile string) run {
	text := hostile + "\n  * file[forged] action create"
	excerpt := events.Excerpt{File: text, Line: 1, Column: 9, Width: 2, Source: []string{hostile}}
	diagnostics := []events.Diagnostic{{Summary: text, Detail: text, Excerpt: excerpt}}
	change := events.Change{Summary: text, Notes: []string{text}, Diff: "@@ -0,0 +1 @@\n+" + strings.ReplaceAll(text, "\n", "\r\n+")}
	return slices.Concat(
		run{{Kind: events.RunStarted, NodeName: text}, {Kind: events.ConvergeStart}},
		action(text, text, text, events.Event{Kind: events.ResourceSkipped, Reason: text}).notified(events.Cause{Resource: text, Timing: text}),
		action(text, "file[x]", "create",
			events.Event{Kind: events.Log, Level: "info", Message: text},
			events.Event{Kind: events.ResourceOutput, Message: text},
			events.Event{Kind: events.ResourceFailed, Changes: []events.Change{change}, Error: text, Output: text, Declaration: &excerpt, Diagnostics: diagnostics}),
		run{{Kind: events.RunFailed, Error: text, Diagnostics: diagnostics}},
	)
}
