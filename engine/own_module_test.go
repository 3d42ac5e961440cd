package engine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const embedOutput = `Why-run
  [x] create directory[app]
  [x] create env_file[app/app.env]
  [x] create template[app/index.html]
  [x] run execute[reload]
  4 of 5 updated
Run
  [x] create directory[app]
  [x] create env_file[app/app.env]
  [x] create template[app/index.html]
  [x] run execute[reload]
  4 of 5 updated
Run
  0 of 4 updated
SLUG=field-notes
TITLE='Field Notes'
`

// Outside this module, Go refuses an import of an internal package. The whole
// output is compared, so the library has printed none of its own.
func TestTheEmbedExampleRunsInAModuleOfItsOwn(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	checkout, err := filepath.Abs("..")
	must(t, err)
	source, home, ours := t.TempDir(), t.TempDir(), strings.TrimSuffix(module, "/")
	must(t, os.CopyFS(source, os.DirFS("../examples/embed")))
	run := func(dir string, env []string, args ...string) string {
		t.Helper()
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, env
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return string(output)
	}

	// With our own requirements, every module is already in the cache.
	offline := append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	run(checkout, offline, "cp", "go.mod", "go.sum", source)
	run(source, offline, "go", "mod", "edit", "-module=example.com/embed", "-require="+ours+"@v0.0.0", "-replace="+ours+"="+checkout)
	run(source, offline, "go", "build", "-buildvcs=false", "-o", "embed", ".")

	equal(t, "output", embedOutput, run(home, []string{"HOME=" + home, "TMPDIR=" + home}, filepath.Join(source, "embed")))
	left, err := os.ReadDir(home)
	must(t, err)
	equal(t, "entries left behind", 0, len(left))
}
