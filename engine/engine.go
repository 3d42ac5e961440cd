// Package engine compiles and converges sites. The converge command is a thin
// caller of it.
//
// [Apply] does a whole run. [Compile] and [Site.Run] are its two halves, for a
// program that wants to look at the collection in between. The package keeps no
// global state, and never prints or exits: a run reports through
// [events.Handler] values and its [Report].
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/afero"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/events"
)

// Config says what to compile, and for which node.
type Config struct {
	// Path is the site file, or a folder that has site.hcl. The default is site.hcl.
	Path string
	// FS holds the site. The default is the disk.
	FS afero.Fs
	// Dir is the base of relative paths and the default working directory of
	// commands. The default is the site's folder or, with FS, the current one.
	Dir string

	// Types are the resource types written in Go, such as resources.Builtin().
	Types []*resource.Type
	// Functions are added to the language.
	Functions map[string]function.Function
	// Decrypt opens the content of a file in secrets/; see package secrets. It
	// may return [ErrStandIn], and must be safe for concurrent use.
	Decrypt func(encrypted []byte) ([]byte, error)

	// NodeName defaults to the host name.
	NodeName    string
	Environment string
	// RunList, if not nil, replaces the node's run list.
	RunList []string
	// AttributesFile is a JSON file on disk of normal attributes, and perhaps a run_list.
	AttributesFile string
	// Set has assignments such as "app.port=8080", which beat every level.
	Set []string
}

// CompileError is the mistakes in a site.
type CompileError = compile.Error

// ErrStandIn, from [Config.Decrypt], has a site compiled with a stand-in for a
// secret. Such a site is checked as far as it can be, and refuses to run.
var ErrStandIn = compile.ErrStandIn

// Site is a compiled site. It can be run any number of times, one at a time.
type Site struct {
	config   Config
	compiled *compile.Site
	running  sync.Mutex
}

// Compile reads a site and checks it whole. It runs no command of the site and
// changes nothing. Mistakes in the site come together, in a [*CompileError].
func Compile(ctx context.Context, config Config) (*Site, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	options := compile.Options{
		FS: config.FS, Path: filepath.ToSlash(config.Path), Functions: config.Functions, Decrypt: config.Decrypt,
		Facts:    host.NewFacts(host.New(config.Dir, "").Reader()),
		NodeName: config.NodeName, Environment: config.Environment, RunList: config.RunList,
		NodeJSONName: config.AttributesFile, Set: config.Set,
	}
	if options.Registry, err = resource.NewRegistry(config.Types...); err != nil {
		return nil, err
	}
	if config.AttributesFile != "" {
		if options.NodeJSON, err = os.ReadFile(config.AttributesFile); err != nil {
			return nil, fmt.Errorf("read the attributes: %w", err)
		}
	}
	compiled, err := compile.Compile(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Site{config: config, compiled: compiled}, nil
}

func (c Config) withDefaults() (_ Config, err error) {
	if c.FS == nil {
		c.FS = afero.NewOsFs()
	}
	c.Path = filepath.Clean(cmp.Or(c.Path, "site.hcl"))
	if isDir, _ := afero.IsDir(c.FS, c.Path); isDir {
		c.Path = filepath.Join(c.Path, "site.hcl")
	}
	if _, onDisk := c.FS.(*afero.OsFs); onDisk && c.Dir == "" {
		c.Dir = filepath.Dir(c.Path)
	}
	if c.Dir, err = filepath.Abs(c.Dir); err == nil && c.NodeName == "" {
		c.NodeName, err = os.Hostname()
	}
	return c, err
}

// identity names the site in the journal.
func (c Config) identity() string {
	path := filepath.Join(c.Dir, filepath.Base(c.Path))
	if dir, err := filepath.EvalSymlinks(c.Dir); err == nil {
		path = filepath.Join(dir, filepath.Base(c.Path))
	}
	return path
}

// Warnings returns what is suspect in the site, but does not stop it.
func (s *Site) Warnings() []events.Diagnostic { return s.compiled.Warnings }

// CustomTypes describes the custom resources of the cookbooks that were loaded.
func (s *Site) CustomTypes() []resource.Description { return s.compiled.CustomTypes() }

// Declaration is a resource of the collection.
type Declaration struct {
	ID      resource.ID
	Actions []string
	// Depth counts the custom resources around it.
	Depth int
	// Recipe is "nginx::ssl", or the site file's name.
	Recipe string
}

// Resources returns the collection in order. The resources inside a custom
// resource follow it.
func (s *Site) Resources() (list []Declaration) {
	for r := range s.compiled.Root.All() {
		list = append(list, Declaration{r.ID, slices.Clone(r.Actions), r.Collection.Depth(), r.Recipe()})
	}
	return list
}

// Diagnostics returns the mistakes in a site that err reports, if any.
func Diagnostics(err error) []events.Diagnostic {
	if mistakes, ok := errors.AsType[*CompileError](err); ok {
		return mistakes.Diagnostics
	}
	return nil
}

// DidYouMean returns the sentence, after a space, with which diagnostics suggest
// the known word closest to given. It is empty if none is close.
func DidYouMean(given string, known []string) string { return lang.DidYouMean(given, known) }
