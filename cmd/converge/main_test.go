package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/tools/txtar"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"converge": main}) }

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("CONVERGE_STATE_DIR", filepath.Join(env.WorkDir, ".state"))
			env.Setenv("EXAMPLES", examples)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus},
	})
}

// expectStatus is "status N COMMAND ARG...".
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	if got := statusOf(ts.Exec(args[1], args[2:]...)); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func statusOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// Each case is a site, with the trace and exit status that Chef Infra Client
// 16.12.3 gave for its first and second run.
func TestConformance(t *testing.T) {
	cases, err := filepath.Glob("testdata/conformance/*.txtar")
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range cases {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			conform(t, path)
		})
	}
}

func conform(t *testing.T, path string) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	archive, err := txtar.ParseFile(path)
	check(err)
	tree, err := txtar.FS(archive)
	check(err)
	dir := t.TempDir()
	check(os.CopyFS(dir, tree))
	words := func(name string) []string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		check(err)
		return strings.Fields(string(data))
	}
	for _, run := range []string{"1", "2"} {
		if _, err := os.Stat(filepath.Join(dir, "want/exit"+run)); err != nil && run == "2" {
			break
		}
		check(os.WriteFile(filepath.Join(dir, "trace"), nil, 0o644))
		cmd := exec.Command("converge", append([]string{"apply", "site.hcl", "--state-dir", ".state"}, words("args")...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		output, err := cmd.CombinedOutput()
		want := append(words("want/trace"+run), words("want/exit"+run)...)
		if diff := cmp.Diff(want, append(words("trace"), strconv.Itoa(statusOf(err)))); diff != "" {
			t.Fatalf("run %s: the trace and exit status (-Chef +converge):\n%s\n%s", run, diff, output)
		}
	}
}
