package resources

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/xcat"
)

const postscriptsRecord = "postscripts"

// succeededScripts has, for each entry whose last run in a destination
// succeeded, the digest of what ran.
type succeededScripts map[string]string

// dueScript is an entry to run. Its digest is empty if the folder lacks it.
type dueScript struct {
	xcat.Entry
	key, digest string
}

func (r *postscripts) planRun(ctx context.Context, p *resource.Plan) error {
	dir := filepath.Clean(p.Host().Abs(string(r.Destination)))
	recorded, _, err := host.LoadRecord[succeededScripts](p.Host(), postscriptsRecord, dir)
	if err != nil {
		return err
	}
	var due []dueScript
	var names, notes []string
	foreseen := succeededScripts{}
	maps.Copy(foreseen, recorded)
	for _, entry := range r.entries {
		script, err := r.describe(entry)
		if err != nil {
			return err
		} else if script.digest == "" {
			notes = append(notes, fmt.Sprintf("%s is not in %s, so it fails", entry.Name(), r.Source))
		} else if p.Action() != "rerun" && recorded[script.key] == script.digest {
			continue
		}
		due, names, foreseen[script.key] = append(due, script), append(names, entry.String()), script.digest
	}
	if due == nil {
		return nil
	}
	if err := r.planLog(ctx, p); err != nil {
		return err
	}
	runner := xcat.Runner{Dir: dir, Timeout: r.Timeout, Updatenode: r.Updatenode, Sensitive: p.Sensitive()}
	p.Change("run "+strings.Join(names, ", "), func(ctx context.Context, w *host.Writer) error {
		return r.run(ctx, w, runner, due, recorded)
	}, host.Opaque{}, host.Recorded(p.Host(), postscriptsRecord, dir, foreseen)).Notes = notes
	return nil
}

// describe digests an entry, since its words may be secret, and what it runs.
func (r *postscripts) describe(entry xcat.Entry) (dueScript, error) {
	script := dueScript{Entry: entry, key: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", entry.Words)))}
	if !r.has(entry.Name()) {
		return script, nil
	}
	content, err := fs.ReadFile(r.folder, path.Clean(entry.Name()))
	script.digest = fmt.Sprintf("%x %x", sha256.Sum256(content), sha256.Sum256([]byte(r.preamble)))
	return script, err
}

// planLog makes the log if there is none. It is private if the scripts have a secret to print.
func (r *postscripts) planLog(ctx context.Context, p *resource.Plan) error {
	if err := p.Directory(ctx, resource.Directory{Path: filepath.Dir(string(r.LogFile)), Parents: true}); err != nil {
		return err
	}
	log := resource.File{Path: string(r.LogFile)}
	if p.Sensitive() {
		log.Access.Mode = new(resource.Mode(0o600))
	}
	return p.File(ctx, log)
}

// run forgets each script before it starts, so that one cut short by a kill or
// a reboot runs again.
func (r *postscripts) run(ctx context.Context, w *host.Writer, runner xcat.Runner, due []dueScript, recorded succeededScripts) (failures error) {
	log, err := w.Append(string(r.LogFile))
	if err != nil {
		return err
	}
	defer func() { failures = errors.Join(failures, log.Close()) }()
	runner.Log = log
	if err := runner.Start(ctx, w, r.preamble); err != nil {
		return err
	}
	succeeded, failed := succeededScripts{}, map[string]bool{}
	maps.Copy(succeeded, recorded)
	save := func() error { return host.SaveRecord(w, postscriptsRecord, runner.Dir, succeeded) }
	for i, script := range due {
		if err = context.Cause(ctx); err == nil && succeeded[script.key] != "" {
			delete(succeeded, script.key)
			err = save()
		}
		if err != nil {
			return errors.Join(failures, err)
		}
		if script.digest == "" {
			err = runner.Missing(w, script.Entry)
		} else {
			err = runner.Run(ctx, w, script.Entry)
		}
		if err != nil {
			failures, failed[script.key] = errors.Join(failures, err), true
		} else if !failed[script.key] { // An entry may be in both lists.
			succeeded[script.key] = script.digest
			if err := save(); err != nil {
				return errors.Join(failures, err)
			}
		}
		w.Progress(100 * (i + 1) / len(due))
	}
	return failures
}
