package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/fleet"
	"github.com/converge/converge/events"
)

// script is a job whose nodes are named for what they do: "ok 3s", "fail 1s", "down 0s".
func script(ctx context.Context, node string, _ events.Handler) error {
	fields := strings.Fields(node)
	takes, _ := time.ParseDuration(fields[1])
	select {
	case <-time.After(takes):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return map[string]error{"fail": errors.New("failed"), "down": fleet.ErrDown}[fields[0]]
}

// The clock is synctest's, so the times are exact.
func TestScheduler(t *testing.T) {
	for name, c := range map[string]struct {
		nodes     string
		options   fleet.Options
		interrupt time.Duration
		want      string
	}{
		"the window slides": {
			nodes: "ok 5s,ok 1s,ok 2s,ok 3s", options: fleet.Options{Window: fleet.Window{Nodes: 2}},
			want: "succeeded at 5s,succeeded at 1s,succeeded at 3s,succeeded at 6s",
		},
		"a freed place waits": {
			nodes: "ok 1s,ok 2s,ok 3s", options: fleet.Options{Window: fleet.Window{Percent: 10}, Delay: time.Minute},
			want: "succeeded at 1s,succeeded at 1m3s,succeeded at 2m6s",
		},
		"each node has its own deadline": {
			nodes: "ok 1h,down 1s,fail 2s,ok 9s", options: fleet.Options{Window: fleet.Window{Nodes: 1}, Timeout: 10 * time.Second},
			want: "timed_out at 10s,down at 11s,failed at 13s,succeeded at 22s",
		},
		"the budget lets those in flight finish": {
			nodes: "ok 9s,fail 1s,down 1s,ok 1s", options: fleet.Options{Window: fleet.Window{Nodes: 2}, MaxFailures: 2},
			want: "succeeded at 9s,failed at 1s,down at 2s,skipped at 2s",
		},
		"an interrupt": {
			nodes: "ok 1s,ok 1h,ok 2s", options: fleet.Options{Window: fleet.Window{Nodes: 1}}, interrupt: time.Minute,
			want: "succeeded at 1s,failed at 1m0s,skipped at 1m0s",
		},
		"an interrupt during the delay": {
			nodes: "ok 1s,ok 2s", options: fleet.Options{Window: fleet.Window{Nodes: 1}, Delay: time.Hour}, interrupt: time.Minute,
			want: "succeeded at 1s,skipped at 1m0s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				if c.interrupt > 0 {
					time.AfterFunc(c.interrupt, cancel)
				}
				defer cancel()
				start, ended := time.Now(), map[string]string{}
				c.options.Handlers = []events.Handler{events.HandlerFunc(func(e events.Event) {
					if e.Kind == events.NodeFinished {
						ended[e.Node] += fmt.Sprint(e.Outcome, " at ", time.Since(start))
					}
				})}
				nodes := strings.Split(c.nodes, ",")
				_, err := fleet.Run(ctx, nodes, script, c.options)
				for i, node := range nodes {
					nodes[i] = ended[node]
				}
				if diff := cmp.Diff(strings.Split(c.want, ","), nodes); diff != "" {
					t.Errorf("outcomes (-want +got):\n%s", diff)
				}
				if allWell := strings.Count(c.want, "succeeded") == len(nodes); allWell != (err == nil) {
					t.Errorf("the error is %v", err)
				}
			})
		})
	}
}

func TestAWindowIsNeverExceeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := make([]string, 30_000)
		for i := range nodes {
			nodes[i] = fmt.Sprintf("%s %dms %d", []string{"ok", "ok", "fail", "down"}[i%4], i*7%1000, i)
		}
		var mu sync.Mutex
		active, most, finals := 0, 0, 0
		count := func(by int) {
			mu.Lock()
			defer mu.Unlock()
			active += by
			most = max(most, active)
		}
		report, _ := fleet.Run(t.Context(), nodes, func(ctx context.Context, node string, h events.Handler) error {
			count(1)
			defer count(-1)
			return script(ctx, node, h)
		}, fleet.Options{Window: fleet.Window{Nodes: 200}, Handlers: []events.Handler{events.HandlerFunc(func(e events.Event) {
			if e.Kind == events.RunFailed {
				finals++
			}
		})}})
		want := map[events.Outcome]int{events.Succeeded: 15_000, events.Failed: 7500, events.Down: 7500}
		if diff := cmp.Diff(want, report.Outcomes); diff != "" || most != 200 || finals != 1 {
			t.Errorf("%d at once, %d final events; outcomes (-want +got):\n%s", most, finals, diff)
		}
	})
}

func TestWindow(t *testing.T) {
	for text, want := range map[string]int{"3": 3, "99": 25, "10%": 2, "2.5%": 1, "100%": 25, "0": 0, "0%": 0, "-1": 0, "abc": 0, "101%": 0, "NaN%": 0} {
		var w fleet.Window
		got := 0
		if w.UnmarshalText([]byte(text)) == nil {
			got = w.Of(25)
		}
		if got != want {
			t.Errorf("%s of 25 nodes is %d, want %d (0 is refused)", text, got, want)
		}
	}
}
