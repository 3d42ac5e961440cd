package fleet_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/fleet"
	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/events"
	"github.com/converge/converge/resources"
)

// pipes is a transport whose nodes are goroutines, each with its own state directory.
type pipes struct {
	dir string
	// sent counts the bytes that went to the nodes.
	sent    int
	serving sync.WaitGroup
}

type pipeStream struct {
	*io.PipeReader
	input     *io.PipeWriter
	transport *pipes
}

func (p *pipes) Open(_ context.Context, node string, _ bool) (fleet.Stream, error) {
	nodeIn, input := io.Pipe()
	output, nodeOut := io.Pipe()
	p.serving.Go(func() {
		_ = fleet.Serve(context.Background(), nodeIn, nodeOut, fleet.Node{StateDir: filepath.Join(p.dir, node), Types: resources.Builtin()})
		_, _ = nodeOut.Close(), nodeIn.Close()
	})
	return &pipeStream{output, input, p}, nil
}

func (s *pipeStream) Write(data []byte) (int, error) {
	s.transport.sent += len(data)
	return s.input.Write(data)
}

func (s *pipeStream) CloseWrite() error { return s.input.Close() }
func (s *pipeStream) Trouble() string   { return "the pipe closed" }

func (s *pipeStream) Close() error {
	_ = s.input.Close()
	return s.PipeReader.Close()
}

type cluster struct {
	*resourcetest.Site
	t     *testing.T
	nodes *pipes
	fleet.ApplyOptions
}

func newCluster(t *testing.T, files resourcetest.Files) *cluster {
	return &cluster{Site: resourcetest.NewSite(t, resources.Builtin(), files), t: t, nodes: &pipes{dir: t.TempDir()}}
}

// apply converges the node n1, and returns the run that it reported.
func (c *cluster) apply(ctx context.Context, whyRun bool, handlers ...events.Handler) resourcetest.Result {
	c.t.Helper()
	opened, err := engine.OpenCluster(ctx, c.Site.Config)
	if err != nil {
		c.t.Fatal(err)
	}
	c.ApplyOptions.Options.WhyRun, c.nodes.sent = whyRun, 0
	job, err := fleet.Apply(c.nodes, opened, c.ApplyOptions)
	if err != nil {
		c.t.Fatal(err)
	}
	return c.run(ctx, job, handlers...)
}

func (c *cluster) run(ctx context.Context, job fleet.Job, handlers ...events.Handler) resourcetest.Result {
	var stream []events.Event
	report := &engine.Report{}
	_, err := fleet.Run(ctx, []string{"n1"}, job, fleet.Options{Handlers: append(handlers, report, events.HandlerFunc(func(e events.Event) { stream = append(stream, e) }))})
	c.nodes.serving.Wait()
	return resourcetest.NewResult(c.t, report, err, stream)
}

// onNode runs a script in the node's copy of the site.
func (c *cluster) onNode(script string) string {
	c.t.Helper()
	return c.Sh("cd " + c.nodes.dir + "/n1/sites/*/; " + script)
}

func TestANodeGetsOnlyWhatItNeeds(t *testing.T) {
	c := newCluster(t, resourcetest.Files{
		"site.hcl": "cookbook_path = [\"../shelf\"]\nmirror = [\"scripts\"]\nnode \"n1\" { run_list = [\"app\"] }\nnode \"n2\" { run_list = [\"other\"] }\n" +
			`execute "scripts/hello > out" { creates = "out" }`,
		"../shelf/app/metadata.hcl":          `depends = ["base"]`,
		"../shelf/app/recipes/default.hcl":   `cookbook_file "big" { cookbook = "assets" }`,
		"../shelf/app/tests/default.hcl":     "",
		"../shelf/base/files/old":            "",
		"../shelf/assets/files/big":          strings.Repeat("x", 200_000),
		"../shelf/other/recipes/default.hcl": "",
		"scripts/hello":                      "#!/bin/sh\necho hello",
		"secrets/a.age":                      "encrypted",
		"secrets/key.txt":                    "private",
		"notes.txt":                          "private",
	})
	c.Sh("chmod +x scripts/hello")

	c.apply(t.Context(), true).OK().Says("create")
	if left, _ := os.ReadDir(c.nodes.dir); len(left) > 0 {
		t.Errorf("why-run left %v on the node", left)
	}
	c.apply(t.Context(), false).OK()
	listing := func(want string) {
		t.Helper()
		if diff := cmp.Diff(strings.Fields(want), strings.Fields(c.onNode("find . -type f | cut -c3- | LC_ALL=C sort"))); diff != "" {
			t.Errorf("the node's copy (-want +got):\n%s", diff)
		}
	}
	const common = "big cookbooks/app/metadata.hcl cookbooks/app/recipes/default.hcl cookbooks/assets/files/big "
	listing(common + "cookbooks/base/files/old out scripts/hello secrets/a.age site.hcl")
	if got := c.onNode("cat out; ls -ld . | cut -c1-10"); got != "hello\ndrwx------" {
		t.Errorf("the node has %q", got)
	}

	// A changed file travels, a big one that is the same does not, and what the
	// node's own resources wrote stays.
	c.Sh("mv ../shelf/base/files/old ../shelf/base/files/new")
	before := resourcetest.Snapshot(t, c.nodes.dir)
	c.apply(t.Context(), true).Unchanged()
	if diff := cmp.Diff(before, resourcetest.Snapshot(t, c.nodes.dir)); diff != "" {
		t.Errorf("why-run changed the node (-before +after):\n%s", diff)
	}
	if c.apply(t.Context(), false).Unchanged(); c.nodes.sent > 5000 {
		t.Errorf("%d bytes were sent for an empty file", c.nodes.sent)
	}
	listing(common + "cookbooks/base/files/new out scripts/hello secrets/a.age site.hcl")

	c.onNode("echo 'log \"forged\" {}' > site.hcl")
	if text := c.apply(t.Context(), false).Unchanged().Text(); strings.Contains(text, "forged") {
		t.Error("a copy that was altered on the node was used")
	}
}

func TestAPrivateKeyNeverTravels(t *testing.T) {
	c := newCluster(t, resourcetest.Files{"site.hcl": `node "n1" {}`, "files/copy": "the key", "../key": "the key"})
	c.Private = []string{c.Path("../key")}
	c.apply(t.Context(), false).Fails("one of your private keys")
	if c.nodes.sent > 0 {
		t.Error("something was sent")
	}
}

func TestOptionsReachTheNode(t *testing.T) {
	c := newCluster(t, resourcetest.Files{
		"site.hcl": "run_list = [\"missing\"]\nnode \"n1\" {}\nenvironment \"prod\" {}\nfile \"unasked\" {}\n" +
			`log "x" { message = "${node.name} ${node.environment} ${node.a} ${node.b}" }`,
		"../extra.json": `{"a": 1}`,
	})
	c.ApplyOptions.Config = engine.Config{Environment: "prod", RunList: []string{}, AttributesFile: c.Path("../extra.json"), Set: []string{"b=2"}}
	c.ApplyOptions.Options.Only = []string{"log[*]"}
	c.apply(t.Context(), false).Unchanged().Says("n1 prod 1 2")
}

func TestAStoppedNodeStillSendsItsNotifications(t *testing.T) {
	c := newCluster(t, resourcetest.Files{"site.hcl": `node "n1" {}
file "conf" {
  notifies "run" { resource = "execute[touch restarted]" }
}
execute "echo started; sleep 30" { live_stream = true }
execute "touch restarted" { action = "nothing" }`})
	ctx, stop := context.WithCancel(t.Context())
	c.apply(ctx, false, events.HandlerFunc(func(e events.Event) {
		if e.Kind == events.ResourceOutput {
			stop()
		}
	})).Fails("the controller said so, or was lost")
	c.onNode("test -e restarted")
}

func TestExec(t *testing.T) {
	c := newCluster(t, nil)
	c.run(t.Context(), fleet.Exec(c.nodes, `echo "$CONVERGE_NODE"; echo on stderr >&2; exit 3`)).Fails("  n1\n", "on stderr", "exited with status 3")
	flood := c.run(t.Context(), fleet.Exec(c.nodes, "yes | head -c 3000000")).OK().Says("the rest of this node's output is left out")
	if len(flood.Events) > 70_000 {
		t.Errorf("%d events were passed on", len(flood.Events))
	}
}

func TestCheck(t *testing.T) {
	for site, refused := range map[string]bool{
		`file "a" { mode = 644 }`:                          true,
		`log "a" { message = secret("s") }`:                false,
		`log "a" { message = { other = 1 }[facts.os] }`:    false,
		`log "a" { message = { n2 = "only" }[node.name] }`: false,
	} {
		c := newCluster(t, resourcetest.Files{"site.hcl": "node \"n[1-2]\" {}\n" + site, "secrets/s.age": ""})
		opened, err := engine.OpenCluster(t.Context(), c.Site.Config)
		if err != nil {
			t.Fatal(err)
		}
		if err := opened.Check([]string{"n1", "n2"}); (err != nil) != refused {
			t.Errorf("checking %s gave %v", site, err)
		}
	}
}

func TestHistory(t *testing.T) {
	history := fleet.History{StateDir: t.TempDir(), Job: "job"}
	all := []string{"a", "b", "c", "d"}
	if _, err := history.Unfinished(all); err == nil {
		t.Error("there is something to retry before any run")
	}
	for _, err := range []error{
		history.Begin([]string{"a", "b", "c"}),
		history.Record([]fleet.Result{{Node: "a", Outcome: events.Succeeded}, {Node: "b", Outcome: events.Down}}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	got, err := history.Unfinished(all)
	if diff := cmp.Diff([]string{"b", "c"}, got); diff != "" || err != nil {
		t.Errorf("unfinished (-want +got):\n%s%v", diff, err)
	}
}
