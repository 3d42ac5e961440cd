package xcat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/converge/converge/engine/host"
)

// Runner runs scripts as xCAT does, and keeps its log.
type Runner struct {
	// Dir has the scripts.
	Dir     string
	Timeout time.Duration
	Log     io.Writer
	// Updatenode sets UPDATENODE and the labels of the log.
	Updatenode bool
	// Sensitive keeps the scripts' output out of the events.
	Sensitive bool

	environment map[string]string
}

// Start runs the preamble, once for all the scripts, and keeps what it exports.
func (r *Runner) Start(ctx context.Context, w *host.Writer, preamble string) error {
	// Its $0 is the file's, for templates that put `dirname $0` in PATH.
	result, err := w.Reader().Query(ctx, host.Command{
		Args:   []string{"bash", "-c", `script=$1; set --; . "$script" >&2 && exec /usr/bin/env -0`, r.Dir + "/mypostscript"},
		Script: preamble + "\n:\n", Label: "mypostscript", Dir: r.Dir, Timeout: r.Timeout, Sensitive: r.Sensitive,
	})
	w.Expire()
	if err != nil {
		return err
	} else if len(result.Stdout) == 0 {
		return errors.New("mypostscript exits before its lists of scripts")
	}
	r.environment = map[string]string{}
	for pair := range strings.SplitSeq(string(result.Stdout), "\x00") {
		if name, value, _ := strings.Cut(pair, "="); name != "" && name != "_" {
			r.environment[name] = value
		}
	}
	if path := r.environment["PATH"]; !strings.HasPrefix(path, r.Dir+":") {
		r.environment["PATH"] = r.Dir + ":" + path
	}
	if r.Updatenode {
		r.environment["UPDATENODE"] = "1"
	}
	return nil
}

// label is "postscript" or "postbootscript".
func (r *Runner) label(entry Entry) string {
	if r.Updatenode {
		return "postscript"
	}
	return strings.TrimSuffix(entry.List, "s")
}

// Run runs one script between xCAT's framing lines. Its error names the script.
func (r *Runner) Run(ctx context.Context, w *host.Writer, entry Entry) error {
	label := r.label(entry)
	r.environment["LOGLABEL"] = "xcat.deployment." + label
	if r.Updatenode {
		r.environment["LOGLABEL"] = "xcat.updatenode." + label
	}
	unlogged := r.say(w, "%s start..: %s", label, entry.Name())
	args, err := r.arguments(w.Reader(), entry)
	result := host.Result{Status: -1}
	if err == nil {
		result, err = w.Run(ctx, host.Command{
			Args: args, Label: "./" + entry.Name(), Dir: r.Dir, Env: r.environment, Timeout: r.Timeout,
			Sensitive: r.Sensitive, Live: true, Copy: r.Log,
		})
	}
	if result.Status <= 0 && err != nil {
		const withoutStatus = 255
		result.Status = withoutStatus
	}
	unlogged = cmp.Or(unlogged, r.say(w, "%s end....: %s exited with code %d", label, entry.Name(), result.Status))
	if err = cmp.Or(err, unlogged); err != nil {
		return fmt.Errorf("the %s %s failed: %w", label, entry.Name(), err)
	}
	return nil
}

// Missing logs a script that the folder lacks, and returns its failure.
func (r *Runner) Missing(w *host.Writer, entry Entry) error {
	label := r.label(entry)
	return errors.Join(fmt.Errorf("the %s %s does not exist", label, entry.Name()),
		r.say(w, "%s %s %s does NOT exist.", time.Now().Format(time.UnixDate), label, entry.Name()))
}

func (r *Runner) say(w *host.Writer, format string, args ...any) error {
	line := fmt.Sprintf(format, args...)
	w.Output(line)
	_, err := io.WriteString(r.Log, line+"\n")
	return err
}

// arguments names bash for a script that names no interpreter, as a shell would,
// and for any shell script if site.xcatdebugmode asks for a trace.
func (r *Runner) arguments(h *host.Reader, entry Entry) ([]string, error) {
	file, err := h.Open(filepath.Join(r.Dir, entry.Name()))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const longestFirstLine = 256
	start, err := io.ReadAll(io.LimitReader(file, longestFirstLine))
	first, _, _ := strings.Cut(string(start), "\n")
	bare := !strings.HasPrefix(first, "#!") && !strings.Contains(string(start), "\x00")
	shell := bare || strings.HasPrefix(first, "#!") && (strings.Contains(first, "bash") || strings.Contains(first, "/sh"))
	args := append([]string{"./" + entry.Name()}, entry.Words[1:]...)
	if debug := r.environment["XCATDEBUGMODE"]; shell && (debug == "1" || debug == "2") {
		args = append([]string{"bash", "-x"}, args...)
	} else if bare {
		args = append([]string{"bash"}, args...)
	}
	return args, err
}
