package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/converge/converge/events"
)

const historyVersion = 1

// History remembers, on a controller, which nodes a job has yet to succeed on.
type History struct {
	StateDir string
	// Job identifies what is run: the site, and the command if it is one.
	Job string
}

type historyFile struct {
	Version int `json:"version"`
	// Unfinished has the nodes whose last attempt did not succeed.
	Unfinished map[string]events.Outcome `json:"unfinished"`
}

func (h History) path() string {
	return filepath.Join(h.StateDir, "fleet", fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(h.Job))))
}

func (h History) read() (file historyFile, _ error) {
	data, err := os.ReadFile(h.path())
	if err != nil {
		return file, err
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return file, fmt.Errorf("%s is damaged: %w; remove it, and run on every node", h.path(), err)
	}
	if file.Version != historyVersion {
		return file, fmt.Errorf("%s has format %d, and this converge reads format %d", h.path(), file.Version, historyVersion)
	}
	return file, nil
}

// Unfinished returns those of nodes whose last attempt did not succeed.
func (h History) Unfinished(nodes []string) ([]string, error) {
	file, err := h.read()
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is nothing to retry: %s has no record of an earlier run", h.StateDir)
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return file.Unfinished[node] == "" }), err
}

// Begin records nodes as not reached, which they stay if the controller dies.
func (h History) Begin(nodes []string) error {
	results := make([]Result, len(nodes))
	for i, node := range nodes {
		results[i] = Result{Node: node, Outcome: events.Skipped}
	}
	return h.Record(results)
}

// Record stores the outcomes of a run, and keeps those of other nodes.
func (h History) Record(results []Result) error {
	if err := os.MkdirAll(filepath.Dir(h.path()), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(filepath.Dir(h.path()), "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	file, err := h.read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if file.Unfinished == nil {
		file = historyFile{historyVersion, map[string]events.Outcome{}}
	}
	for _, result := range results {
		if file.Unfinished[result.Node] = result.Outcome; result.Outcome == events.Succeeded {
			delete(file.Unfinished, result.Node)
		}
	}
	data, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return renameio.WriteFile(h.path(), data, 0o600)
}
