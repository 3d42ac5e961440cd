package service

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
)

// verifyScript shows systemd-analyze a copy of $1, under the name $2, ahead of
// the installed units. Its first line of output is the copy's path.
const verifyScript = `dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"' EXIT
mkdir -p "$(dirname "$dir/$2")" && cp "$1" "$dir/$2" || exit
printf '%s\n' "$dir/$2"
SYSTEMD_UNIT_PATH=$dir: SYSTEMD_LOG_LEVEL=info SYSTEMD_LOG_TARGET=console SYSTEMD_COLORS=0 \
	systemd-analyze verify --man=no -- "$3" 2>&1
exit 0`

// Verify fails if systemd would refuse the unit, or ignore a line of the file,
// were staged moved to path. What the unit only refers to (programs, users,
// other units) may come later in the run, and is no fault. Without
// systemd-analyze, everything passes.
func Verify(ctx context.Context, h *host.Reader, unit Name, staged, path string, sensitive bool) error {
	if _, err := h.LookPath("systemd-analyze"); errors.Is(err, exec.ErrNotFound) {
		return nil
	}
	name := string(unit)
	if unit.IsTemplate() {
		name = unit.instance(probeInstance)
	}
	result, err := h.Query(ctx, host.Command{
		Args: append(host.Shell(verifyScript), "sh", staged, strings.TrimPrefix(path, localDir+"/"), name),
		Dir:  "/", Sensitive: sensitive,
	})
	if err != nil {
		return err
	}
	copied, output, _ := strings.Cut(string(result.Stdout), "\n")
	faults := strings.ReplaceAll(strings.Join(faultsOf(name, copied, output), "\n"), copied, path)
	if faults == "" {
		return nil
	}
	if sensitive {
		faults = "(the output is withheld, because the unit is sensitive)"
	}
	return &host.CommandError{Command: "`systemd-analyze verify`", Status: 1, Output: faults, Err: errors.New("found mistakes in it")}
}

// faultsOf picks the lines of output that blame the file or refuse the unit.
// The exit status will not do: it is 0 for a misspelt key, and 1 for a program
// that is not installed yet.
func faultsOf(unit, file, output string) []string {
	lines := strings.Split(output, "\n")
	refused := slices.ContainsFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "Unit "+unit+" has a bad unit file setting") || strings.HasPrefix(line, "Unit "+unit+" failed to load")
	})
	return slices.DeleteFunc(lines, func(line string) bool {
		message, inFile := strings.CutPrefix(line, file+":")
		if refused {
			return !inFile && !strings.Contains(line, unit)
		}
		return !inFile || !strings.Contains(strings.ToLower(message), "ignoring")
	})
}
