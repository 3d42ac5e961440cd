package hardship

import (
	"strings"
	"testing"
)

func TestBareEnvironment(t *testing.T) {
	const tree = `directory "d/e" { recursive = true }
file "d/plain" {}
file "d/declared" { mode = "0664" }
file "d/secret" { content = sensitive("hunter22") }
file "old" { content = "new" }
`
	const modes = `; mode d/declared 664; mode d/secret 600; mode old 640; quiet
is "$(find ../state ! -perm 600 ! -perm 700)" ''`
	notified := block("file", "f", restarts) + restart
	play(t, "", map[string]scenario{
		"umask 077": {tree, `echo x > old; chmod 640 old; umask 077; apply; mode d/e 700; mode d/plain 600` + modes},
		"umask 000": {tree, `echo x > old; chmod 640 old; umask 000; apply; mode d/e 755; mode d/plain 644` + modes},
		"no HOME, PATH or locale": {
			`file "é" { content = host::output(["echo", "ü"]) }` + "\n" + block("bash", "b", `code = "cp é copy"`, `only_if = "ls"`),
			`env -i "$(command -v converge)" apply --state-dir ../state; holds copy ü`,
		},
		"closed descriptors": {notified, `converge apply <&- >&- 2>&-; holds restarted x; quiet`},
		"a broken stdout": {
			block("execute", "until test -e gone; do sleep 0.02; done; seq 100000", `live_stream = true`, `creates = "f"`) + notified,
			`{ converge apply; echo $? > status; } | { exec <&-; touch gone; }; holds status 0; holds restarted x`,
		},
	})
}

func TestInterruptions(t *testing.T) {
	site := block("file", "f", restarts) + block("execute", "sleep 600 & echo $! > child; wait", `creates = "child"`) + `file "later" {}` + "\n" + restart
	signalled := func(name string) scenario {
		return scenario{site, `converge apply > ../out & await 'test -s child'; kill -` + name + ` $!
if wait $!; then false; fi; says 'interrupted by SIG` + name + `'; holds restarted x; absent later; await "ended $(cat child)"
apply; holds restarted x; test -e later`}
	}
	play(t, "", map[string]scenario{
		"SIGINT": signalled("INT"), "SIGTERM": signalled("TERM"),
		"two runs at once": {
			block("execute", "mkdir busy; echo x >> runs; until test -e go; do sleep 0.02; done; rmdir busy"),
			`converge apply & first=$!; await 'test -e busy'; converge apply > ../out & await 'grep -q "held by pid $first" ../out'
touch go; wait $first; wait $!; is "$(grep -c x runs)" 2`,
		},
		"a signal while waiting for the lock": {
			block("execute", "touch busy; until test -e go; do sleep 0.02; done"),
			`converge apply & first=$!; await 'test -e busy'; converge apply > ../out & await 'grep -q "held by" ../out'
kill $!; if wait $!; then false; fi; says 'interrupted by SIGTERM'; touch go; wait $first`,
		},
	})
}

// A timeout is long enough for the children to have started on a busy machine.
func TestTimeoutsEndTheWholeGroup(t *testing.T) {
	const stubborn = `"(trap '' TERM; exec sleep 600) & echo $! > child; sleep 600"`
	const check = `fails 'timed out after 2s'; await "ended $(cat child)"`
	play(t, "", map[string]scenario{
		"a command":    {block("execute", "x", "command = "+stubborn, "timeout = 2"), check},
		"a guard":      {block("execute", "touch ran", "not_if = "+stubborn, "timeout = 2"), check + "; absent ran"},
		"host::output": {block("file", "f", "content = host::output("+stubborn+", {timeout = 2})"), check + "; absent f"},
	})
}

func TestADaemonOutlivesTheRun(t *testing.T) {
	// It writes more than a pipe holds, and only after converge has exited.
	const daemon = `"(for _ in $(seq 3000); do test -e go || sleep 0.02; done; set -e; seq 100000; seq 100000 >&2; touch alive) & echo started"`
	const check = `apply; test -e later; quiet; touch go; await 'test -e alive'`
	const later = `file "later" {}`
	play(t, "", map[string]scenario{
		"a command":    {block("execute", "x", "command = "+daemon, `creates = "later"`) + later, check},
		"live":         {block("bash", "x", "code = "+daemon, `creates = "later"`, "live_stream = true") + later, check},
		"a guard":      {block("file", "later", `only_if = [!host::exists("later"), `+daemon+"]"), check},
		"host::output": {block("file", "later", "content = host::output("+daemon+")", `not_if = host::exists("later")`), check + "; holds later started"},
	})
}

func TestFloodsOfOutputTakeLittleMemory(t *testing.T) {
	onlyOnce(t)
	for name, c := range map[string]struct {
		site, want string
		status     int
		mostMiB    int64
	}{
		"2 GB":          {block("execute", "head -c 2000000000 /dev/zero; echo; echo THE END; false"), "THE END", 1, 100},
		"live, no end":  {block("execute", "head -c 200000000 /dev/zero | tr '\\0' x; echo THE END", "live_stream = true"), "THE END", 0, 150},
		"live, lines":   {block("execute", "seq 1000000", "live_stream = true"), "1000000", 0, 150},
		"read for ever": {block("file", "f", `content = host::output("yes")`), "printed more than 64 MiB", 1, 600},
	} {
		t.Run(name, func(t *testing.T) {
			if output := measured(t, newSite(t, files{"site.hcl": c.site}), c.status, c.mostMiB, "apply"); !strings.Contains(output, c.want) {
				t.Errorf("the output lacks %q:\n%.2000s", c.want, output)
			}
		})
	}
}
