package engine_test

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/spf13/afero"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/resources"
)

// portable is a site that reads every kind of file.
//
//go:embed testdata/portable
var portable embed.FS

const portableDir = "testdata/portable"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inMemory(t *testing.T, dir string, content files) afero.Fs {
	t.Helper()
	memory := afero.NewMemMapFs()
	for name, text := range content {
		must(t, afero.WriteFile(memory, path.Join(dir, name), []byte(text), 0o644))
	}
	return memory
}

func readTree(t *testing.T, tree fs.FS) files {
	t.Helper()
	content := files{}
	must(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		content[name] = string(data)
		return err
	}))
	return content
}

func portableConfig(t *testing.T) engine.Config {
	return engine.Config{FS: afero.FromIOFS{FS: portable}, Path: portableDir, Dir: t.TempDir(), Types: resources.Builtin()}
}

func portableResult(greeting string) files {
	return files{
		"rendered": greeting + ", ALICE\n", "copied": "plain\n", "tree/top": "top\n", "tree/sub/deep": "deep\n",
		"read": "plain\ntree/sub/deep tree/top", "own": "beside the site file\n",
	}
}

func TestASiteLoadsFromAnyFilesystem(t *testing.T) {
	content := readTree(t, os.DirFS(portableDir))
	absolute, err := filepath.Abs(portableDir)
	must(t, err)
	subtree, err := fs.Sub(portable, portableDir)
	must(t, err)
	for name, from := range map[string]struct {
		fs   afero.Fs
		path string
	}{
		"disk, relative":      {nil, portableDir},
		"disk, absolute":      {nil, absolute + "/site.hcl"},
		"disk, confined":      {afero.NewBasePathFs(afero.NewOsFs(), absolute), ""},
		"embedded":            {afero.FromIOFS{FS: portable}, portableDir},
		"embedded, with dot":  {afero.FromIOFS{FS: portable}, "./" + portableDir + "/site.hcl"},
		"embedded, absolute":  {afero.FromIOFS{FS: portable}, "/" + portableDir},
		"embedded, at root":   {afero.FromIOFS{FS: subtree}, ""},
		"memory, relative":    {inMemory(t, "a/b", content), "a/b"},
		"memory, absolute":    {inMemory(t, "/a/b", content), "/a/b/site.hcl"},
		"memory, at the top":  {inMemory(t, "", content), "."},
		"memory, at the root": {inMemory(t, "/", content), "/"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config, options := portableConfig(t), engine.Options{StateDir: t.TempDir()}
			config.FS, config.Path = from.fs, from.path
			for _, wantChange := range []bool{true, false} {
				report, err := engine.Apply(t.Context(), config, options)
				must(t, err)
				equal(t, "changed", wantChange, report.Changed())
				equal(t, "files", portableResult("Hello"), readTree(t, os.DirFS(config.Dir)))
			}
		})
	}
}

func TestEnginesRunAtOnce(t *testing.T) {
	sharedTypes := resources.Builtin()
	var engines sync.WaitGroup
	for i := range 8 {
		greeting, config, options := fmt.Sprint("Hello", i), portableConfig(t), engine.Options{StateDir: t.TempDir()}
		config.Types, config.Set = sharedTypes, []string{"demo.greeting=" + greeting}
		engines.Go(func() {
			_, err := engine.Apply(t.Context(), config, options)
			equal(t, "error", nil, err)
		})
		t.Cleanup(func() { equal(t, "files", portableResult(greeting), readTree(t, os.DirFS(config.Dir))) })
	}
	engines.Wait()
}

func TestACompiledSiteRunsManyTimes(t *testing.T) {
	s := newSite(t, `file "copy" {
  content = "${host::read("source")} ${facts.os}"
  `+delayed("reload")+"\n}\n"+handler("reload"))
	// The runs must not depend on the context of the compile.
	ctx, cancel := context.WithCancel(t.Context())
	site, err := engine.Compile(ctx, s.Config)
	cancel()
	must(t, err)

	for _, source := range []string{"one", "two", "three"} {
		s.Write("source", source)
		s.Write("trace", "")
		report, err := site.Run(t.Context(), engine.Options{StateDir: s.Options.StateDir, WhyRun: true})
		must(t, err)
		equal(t, "predicted updates", 2, report.Updated)
		var runs sync.WaitGroup
		for range 3 {
			runs.Go(func() {
				_, err := site.Run(t.Context(), s.Options)
				equal(t, "error", nil, err)
			})
		}
		runs.Wait()
		equal(t, "the copy", source+" "+runtime.GOOS, s.Read("copy"))
		equal(t, "reloads", "reload\n", s.Read("trace"))
	}
}

func TestSitesThatShareAFolderKeepEachOthersNotifications(t *testing.T) {
	memory := inMemory(t, "", files{
		"a/site.hcl": conf("a", delayed("reload")) + `execute "reload" {
  command = "false"
  action  = "nothing"
}`,
		"b/site.hcl": conf("b"),
	})
	config, options := portableConfig(t), engine.Options{StateDir: t.TempDir()}
	for _, site := range []string{"a", "b"} {
		config.FS, config.Path = memory, site
		_, err := engine.Apply(t.Context(), config, options)
		equal(t, "failure of "+site, site == "a", err != nil)
		pending, err := engine.Pending(options.StateDir)
		must(t, err)
		equal(t, "pending after "+site, 1, len(pending))
	}
}
