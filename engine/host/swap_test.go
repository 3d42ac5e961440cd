package host_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/host"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func newHost(t *testing.T) (h *host.Host, dir string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h = host.New(dir, t.TempDir())
	t.Cleanup(func() { _ = h.Close() })
	return h, dir
}

// Between a look at a directory and its use, it becomes a link to another.
func TestASwappedDirectoryLeadsNowhere(t *testing.T) {
	private := host.Attrs{Perm: new(host.Perm(0o600))}
	for name, use := range map[string]func(*host.Writer) error{
		"write":     func(w *host.Writer) error { return w.WriteFile("d/f", nil, 0o600) },
		"mode":      func(w *host.Writer) error { return w.SetAttrs("d/f", private) },
		"touch":     func(w *host.Writer) error { return w.Touch("d/f") },
		"mkdir":     func(w *host.Writer) error { return w.Mkdir("d/new", private) },
		"symlink":   func(w *host.Writer) error { return w.Symlink("x", "d/f", host.Attrs{}) },
		"hard link": func(w *host.Writer) error { return w.Link("d/f", "stolen") },
		"delete":    func(w *host.Writer) error { return w.RemoveAll("d/sub") },
		"back up":   func(w *host.Writer) error { return w.Backup("d/f", 1) },
		"read":      func(w *host.Writer) error { _, err := w.Reader().ReadFile("d/f"); return err },
		"list":      func(w *host.Writer) error { _, err := w.Reader().ReadDir("d/sub"); return err },
		"run in": func(w *host.Writer) error {
			_, err := w.Run(t.Context(), host.Command{Args: host.Shell("touch made"), Dir: "d/sub"})
			return err
		},
		"a trusted link beyond it": func(w *host.Writer) error { return w.WriteFile("d/absolute/f", nil, 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			h, dir := newHost(t)
			const listing = "ls -lRi vault"
			before := shell(t, dir, `mkdir -p d vault/sub; echo x > vault/f; ln -s "$PWD/vault" vault/absolute; `+listing)
			if _, err := h.Reader().Find("d/f"); err != nil {
				t.Fatal(err)
			}
			shell(t, dir, "rmdir d; ln -s vault d")
			err := use(h.Writer(nil, false))
			if diff := cmp.Diff(before, shell(t, dir, listing)); diff != "" || err == nil {
				t.Errorf("error %v, the vault (-before +after):\n%s", err, diff)
			}
		})
	}
}

func TestASwappedFileIsNotRead(t *testing.T) {
	for _, swap := range []string{"ln -s other f", "mkfifo f", "mkdir f"} {
		t.Run(swap, func(t *testing.T) {
			h, dir := newHost(t)
			shell(t, dir, "touch f other")
			seen, err := h.Reader().Stat("f")
			if err != nil {
				t.Fatal(err)
			}
			shell(t, dir, "rm f; "+swap)
			if _, err := h.Reader().Content(seen).Read(10); err == nil || !strings.Contains(err.Error(), "was replaced") {
				t.Errorf("the error is %v, and should say that it was replaced", err)
			}
		})
	}
}

// Whatever the log of a killed run holds, only staging files are removed.
func FuzzSweep(f *testing.F) {
	for _, seed := range []string{"", "converge staging 1\x00$DIR\x00", "$DIR/kept\x00$DIR/none", "relative\x00\x00$DIR/\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, log string) {
		dir, state := t.TempDir(), t.TempDir()
		// Every absolute path is moved into dir.
		log = strings.ReplaceAll(strings.NewReplacer("/", "_", "..", "_").Replace(log), "$DIR_", dir+"/")
		for path, content := range map[string]string{dir + "/kept": "", state + "/staging": strings.ReplaceAll(log, "$DIR", dir)} {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		_ = host.New(dir, state).Sweep()
		_, kept := os.Stat(dir + "/kept")
		if _, gone := os.Stat(state + "/staging"); kept != nil || gone == nil {
			t.Errorf("the other file: %v; the log: %v", kept, gone)
		}
	})
}
