package compile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/afero"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/internal/lang"
)

// siteCookbook is the name under which the site's own folder is a cookbook.
const siteCookbook = "."

// cookbook is a folder of recipes and the files that they use. Reading those is
// safe for concurrent use.
type cookbook struct {
	site      *Site
	name, dir string
	version   string
	// loaded is set if its libraries, attributes and resources are compiled.
	loaded bool

	found     memo[string]
	variants  memo[[]string]
	templates memo[lang.Expr]
}

// cookbook finds a cookbook on the cookbook path; the first folder that has it wins.
func (s *Site) cookbook(name string) (*cookbook, error) {
	if name == siteCookbook {
		return s.own, nil
	}
	return s.cookbooks.get(name, func() (*cookbook, error) {
		for _, folder := range s.cookbookFolders() {
			if dir := path.Join(folder, name); isPlainName(name) && s.files.isDir(dir) {
				return &cookbook{site: s, name: name, dir: dir}, nil
			}
		}
		hint := lang.Choices(name, s.cookbookNames())
		if s.roles[name] != nil {
			hint = fmt.Sprintf(" Did you mean \"role[%s]\"?", name)
		}
		return nil, fmt.Errorf("there is no cookbook %q in %s.%s", name, strings.Join(s.cookbookPath, " or "), hint)
	})
}

func (s *Site) cookbookFolders() []string {
	folders := slices.Clone(s.cookbookPath)
	for i, folder := range folders {
		if !path.IsAbs(folder) {
			folders[i] = path.Join(s.own.dir, folder)
		}
	}
	return folders
}

// cookbookNames returns what is in the folders of the cookbook path, as far as
// they can be read.
func (s *Site) cookbookNames() (all []string) {
	for _, folder := range s.cookbookFolders() {
		names, _ := s.files.names(folder)
		all = append(all, names...)
	}
	return all
}

func (c *cookbook) String() string {
	if c.name == siteCookbook {
		return "the site"
	}
	return "the cookbook " + c.name
}

func (c *cookbook) scope() *lang.Scope { return c.site.root.InCookbook(c) }

func (c *cookbook) recipePath(recipe string) string {
	return path.Join(c.dir, "recipes", recipe+".hcl")
}

// find returns the path of the first of names in a folder of the cookbook.
func (c *cookbook) find(folder string, exists func(string) bool, names ...string) (string, error) {
	for _, name := range names {
		if !fs.ValidPath(path.Clean(name)) {
			return "", fmt.Errorf("%q is outside the %s folder of %s", name, folder, c)
		}
	}
	variants, err := c.variants.get(folder, func() ([]string, error) { return c.variantFolders(folder) })
	if len(names) > 1 {
		variants = []string{"", "default"}
	}
	for _, name := range names {
		for _, variant := range variants {
			if found := path.Join(c.dir, folder, variant, name); exists(found) {
				return found, nil
			}
		}
	}
	if err != nil {
		return "", err
	}
	known, _ := doublestar.Glob(c.fs(folder), "**", doublestar.WithNoFollow()) // Only for the hint.
	return "", fmt.Errorf("there is no %s in %s.%s", strings.Join(names, " or "), path.Join(c.dir, folder), lang.DidYouMean(names[0], known))
}

func (c *cookbook) findFile(folder string, names ...string) (string, error) {
	return c.found.get(folder+"\x00"+strings.Join(names, "\x00"), func() (string, error) { return c.find(folder, c.site.files.isFile, names...) })
}

// variantFolders returns where to look in folder, most specific first. It reads
// a fact only if a subfolder could match it.
func (c *cookbook) variantFolders(folder string) (variants []string, _ error) {
	names, err := c.site.files.names(path.Join(c.dir, folder))
	names = slices.DeleteFunc(names, func(name string) bool { return !c.site.files.isDir(path.Join(c.dir, folder, name)) })
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "host-") }) {
		variants = append(variants, "host-"+c.site.factText("fqdn"))
	}
	if slices.ContainsFunc(names, func(name string) bool { return name != "default" }) {
		platform := c.site.factText("platform")
		for version := c.site.factText("platform_version"); version != ""; version = version[:max(strings.LastIndex(version, "."), 0)] {
			variants = append(variants, platform+"-"+version)
		}
		variants = append(variants, platform)
	}
	variants = slices.DeleteFunc(append(variants, "default"), func(name string) bool { return !slices.Contains(names, name) })
	return append(variants, ""), err
}

func (c *cookbook) fs(folder string) fs.FS { return c.site.files.sub(path.Join(c.dir, folder)) }

func (f *files) sub(dir string) fs.FS {
	if _, onDisk := f.fs.(*afero.OsFs); onDisk {
		return os.DirFS(dir)
	}
	sub, err := fs.Sub(afero.NewIOFS(f.fs), dir)
	if err != nil {
		return afero.NewIOFS(afero.NewBasePathFs(f.fs, dir))
	}
	return sub
}

// content returns a file as a stream, so that its size does not matter.
func (c *cookbook) content(names ...string) (*host.Content, error) {
	found, err := c.findFile("files", names...)
	if err != nil {
		return nil, err
	}
	info, err := c.site.files.fs.Stat(found)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", found)
	}
	return host.Stream(info.Size(), func() (io.ReadCloser, error) { return c.site.files.fs.Open(found) }), nil
}

// locate finds what a function names: in folder, or else from the cookbook's top.
func (c *cookbook) locate(folder, name string) (string, error) {
	found, err := c.findFile(folder, name)
	if top := path.Join(c.dir, name); err != nil && fs.ValidPath(path.Clean(name)) && c.site.files.isFile(top) {
		return top, nil
	}
	if path.IsAbs(name) {
		err = fmt.Errorf("%w; to read the machine, use host::read", err)
	}
	return found, err
}

// ReadFile implements [lang.Cookbook].
func (c *cookbook) ReadFile(name string) ([]byte, error) {
	found, err := c.locate("files", name)
	if err != nil {
		return nil, err
	}
	return c.site.files.read(found, lang.MaxString)
}

// FileExists implements [lang.Cookbook].
func (c *cookbook) FileExists(name string) (bool, error) {
	if !fs.ValidPath(path.Clean(name)) {
		return false, fmt.Errorf("%q is outside %s; to look at the machine, use host::exists", name, c)
	}
	_, err := c.locate("files", name)
	return err == nil, nil
}

// FileSet implements [lang.Cookbook].
func (c *cookbook) FileSet(dir, pattern string) (names []string, err error) {
	if !fs.ValidPath(path.Clean(dir)) {
		return nil, fmt.Errorf("%q is outside %s; to look at the machine, use host::glob", dir, c)
	}
	for _, folder := range []string{path.Join("files", dir), dir} {
		if len(names) == 0 && err == nil {
			names, err = doublestar.Glob(c.fs(folder), pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors()) // That ends a loop of links.
		}
	}
	slices.Sort(names)
	return names, err
}

// Template implements [lang.Cookbook].
func (c *cookbook) Template(name string) (lang.Expr, error) {
	found, err := c.locate("templates", name)
	if err != nil {
		return nil, err
	}
	return c.parseTemplate(found)
}

func (c *cookbook) parseTemplate(name string) (lang.Expr, error) {
	return c.templates.get(name, func() (lang.Expr, error) {
		src, err := c.site.files.read(name, lang.MaxSource)
		if err != nil {
			return nil, err
		}
		c.site.files.remember(name, src)
		return c.site.parseTemplate(name, src)
	})
}

func (s *Site) parseTemplate(name string, src []byte) (lang.Expr, error) {
	template, errs := lang.ParseTemplate(name, src)
	if errs == nil {
		errs = s.library.Check(template, nil)
	}
	if errs != nil {
		return nil, errs
	}
	return template, nil
}
