package main

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/resource"
)

type mypostscriptCommand struct {
	Range string `arg:"" help:"Node range, such as 'cn[01-20]', a group, or all."`
	siteArgument
	Out string `required:"" type:"path" placeholder:"DIR" help:"Folder in which to write mypostscript.NODE."`
	keyFlags
}

func (*mypostscriptCommand) Help() string {
	return examples(example{"Write the scripts of a group", "converge mypostscript compute --out mypostscripts"})
}

func (c *mypostscriptCommand) Run(ctx context.Context) error {
	written, err := c.writeAll(ctx)
	if err != nil {
		return showMistakes(err)
	}
	return say("%s has %s.", c.Out, count(written, "script"))
}

func (c *mypostscriptCommand) writeAll(ctx context.Context) (int, error) {
	cluster, err := engine.OpenCluster(ctx, nodeFlags{keyFlags: c.keyFlags}.checkingConfig(c.Site))
	if err != nil {
		return 0, err
	}
	nodes, err := cluster.Targets(c.Range)
	if err == nil {
		err = os.MkdirAll(c.Out, 0o755)
	}
	if err != nil {
		return 0, err
	}
	return len(nodes), cluster.RenderEach("postscripts", nodes, func(node string, script resource.Rendered) error {
		mode := fs.FileMode(0o755)
		if script.Private {
			mode = 0o700
		}
		return writeScript(filepath.Join(c.Out, "mypostscript."+node), script.Text, mode)
	})
}

// writeScript leaves a correct file alone, and replaces another in one step,
// since a node may be fetching it. Nothing is synced: the files can be made again.
func writeScript(path string, text []byte, mode fs.FileMode) error {
	if err := createScript(path, text, mode); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&^mode == 0 {
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
			return nil
		}
	}
	staged := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	_ = os.Remove(staged) // A killed run may have left it.
	if err := createScript(staged, text, mode); err != nil {
		return err
	}
	return os.Rename(staged, path)
}

func createScript(path string, text []byte, mode fs.FileMode) error {
	// O_NONBLOCK spares the four system calls with which Go would try it on each file.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
