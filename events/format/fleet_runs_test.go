package format_test

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/converge/converge/events"
)

// member is a node's own events, and how the scheduler says that it ended.
type member struct {
	name    string
	run     run
	outcome events.Outcome
	err     string
}

func (m member) events() run {
	end := events.Event{Kind: events.NodeFinished, Outcome: m.outcome, Error: m.err}
	if len(m.run) > 0 {
		end.Counts = m.run[len(m.run)-1].Counts
	}
	if m.outcome == events.Skipped {
		return run{end}
	}
	return slices.Concat(run{{Kind: events.NodeStarted}}, m.run, run{end})
}

// rolling interleaves the events of size nodes, window at a time, a millisecond apart.
func rolling(whyRun bool, size, window int, node func(i int) member) iter.Seq[events.Event] {
	type place struct {
		name  string
		rest  run
		since time.Time
	}
	return func(yield func(events.Event) bool) {
		now := noon()
		last := events.Event{Kind: events.RunCompleted, WhyRun: whyRun, Nodes: size, Outcomes: map[events.Outcome]int{}}
		more := yield(events.Event{Kind: events.RunStarted, Time: now, Version: events.Version, WhyRun: whyRun, Path: "site.hcl", Nodes: size})
		places := make([]place, window)
		for turn, next, finished := 0, 0, 0; more && finished < size; turn++ {
			p := &places[turn%window]
			if len(p.rest) == 0 && next < size {
				m := node(next)
				*p, next = place{m.name, m.events(), now}, next+1
			}
			if len(p.rest) == 0 {
				continue
			}
			e := p.rest[0]
			p.rest, now = p.rest[1:], now.Add(time.Millisecond)
			if e.Node, e.Time = p.name, now; e.Kind == events.NodeFinished {
				e.Seconds, finished = now.Sub(p.since).Seconds(), finished+1
				last.Updated, last.Total, last.Failed, last.Pending = last.Updated+e.Updated, last.Total+e.Total, last.Failed+e.Failed, last.Pending+e.Pending
				last.Outcomes[e.Outcome]++
			}
			more = yield(e)
		}
		if last.Time, last.Seconds = now, now.Sub(noon()).Seconds(); last.Outcomes[events.Succeeded] < size {
			last.Kind, last.Error = events.RunFailed, "some nodes did not succeed"
		}
		if more {
			yield(last)
		}
	}
}

func fleetOf(whyRun bool, members ...member) run {
	return slices.Collect(rolling(whyRun, len(members), 4, func(i int) member { return members[i] }))
}

// converged is a node that succeeds with these actions, and one that is up to date.
func converged(name string, actions ...run) member {
	counts := events.Counts{Updated: len(actions), Total: len(actions) + 1}
	return member{name, slices.Concat(started(false, counts.Total), quiet(1), slices.Concat(actions...), run{{Kind: events.RunCompleted, Counts: counts}}), events.Succeeded, ""}
}

func written(path, line string) run {
	change := events.Change{Summary: "create " + path, Diff: fmt.Sprintf("--- /dev/null\n+++ %s\n@@ -0,0 +1 @@\n+%s\n", path, line)}
	return action("base", "file["+path+"]", "create", updated(change))
}

// executed is a node that runs a command, which fails if there is a status.
func executed(name, status string, lines ...string) member {
	body := make(run, 0, len(lines)+1)
	for _, line := range lines {
		body = append(body, events.Event{Kind: events.ResourceOutput, Message: line})
	}
	end, last, outcome := updated(), events.Event{Kind: events.RunCompleted}, events.Succeeded
	if status != "" {
		end, last, outcome = events.Event{Kind: events.ResourceFailed, Error: status}, events.Event{Kind: events.RunFailed, Error: status}, events.Failed
	}
	return member{name, slices.Concat(run{{Kind: events.RunStarted}}, action("", "execute[uname -r]", "run", body.then(end)...), run{last}), outcome, status}
}

// mixed gives every twelve nodes each kind of result.
func mixed(i int) member {
	name := fmt.Sprintf("cn%02d", i+1)
	switch i % 12 {
	case 3:
		return converged(name)
	case 4, 5:
		return member{name, failedRun(), events.Failed, "execute[migrate]: `./migrate` exited 1"}
	case 6:
		return member{name, nil, events.Down, "cannot be reached: lookup " + name + ": no such host"}
	case 7:
		return member{name, slices.Concat(started(false, 2), quiet(20), action("app", "execute[build]", "run")), events.TimedOut, "timed out after 1m0s"}
	case 8:
		return member{name, failedCompile(), events.Failed, "the site has 2 mistakes"}
	case 11:
		return member{name, nil, events.Skipped, "the limit on failures, 5, was reached"}
	}
	return converged(name, written("/srv/"+name+"/motd", "hello"),
		action("app", "log[disk]", "write", events.Event{Kind: events.Log, Level: "warn", Message: "The disk is nearly full."}, upToDate()))
}

func sampleFleets() map[string]run {
	return map[string]run{
		"fleet":         slices.Collect(rolling(false, 12, 4, mixed)),
		"fleet_why_run": fleetOf(true, member{"a1", whyRun(), events.Succeeded, ""}, member{"a2", whyRun(), events.Succeeded, ""}, mixed(6)),
		"fleet_exec":    fleetOf(false, executed("a1", "", "6.1", ""), executed("a2", "", "6.1", ""), executed("a3", "exit status 127", "not found")),
		"fleet_empty":   fleetOf(false),
	}
}
