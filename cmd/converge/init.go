package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
)

// skeleton is a site in whose paths and text NAME stands for the cookbook.
//
//go:embed skeleton
var skeleton embed.FS

const firstCookbook = "app"

type initCommand struct {
	Dir      string `arg:"" optional:"" default:"." help:"Folder of the site. The default is the current one."`
	Cookbook string `placeholder:"NAME" help:"Add a cookbook to the site that is there."`
}

func (c *initCommand) Run() error {
	if c.Cookbook != "" {
		return c.addCookbook()
	}
	if err := c.refuseExisting("site.hcl"); err != nil {
		return fmt.Errorf("%w; converge init --cookbook NAME adds a cookbook to a site", err)
	}
	if err := c.create("skeleton", firstCookbook); err != nil {
		return err
	}
	return c.suggest("Next:",
		"converge apply --why-run    # show what would change",
		"converge apply              # write out/app.conf; needs no root",
		"converge test               # run the cookbook's tests")
}

func (c *initCommand) addCookbook() error {
	if err := checkCookbookName(c.Cookbook); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(c.Dir, "site.hcl")); err != nil {
		return fmt.Errorf("find the site: %w; converge init makes one", err)
	}
	if err := c.create("skeleton/cookbooks", c.Cookbook); err != nil {
		return err
	}
	return c.suggest(fmt.Sprintf("Add %q to a run_list, or try it alone:", c.Cookbook), "converge apply --why-run -o "+c.Cookbook)
}

// checkCookbookName accepts what can also name the cookbook's attributes.
func checkCookbookName(name string) error {
	if !regexp.MustCompile(`^[A-Za-z][\w-]*$`).MatchString(name) {
		return fmt.Errorf("%q cannot name a cookbook: start with a letter, and use letters, digits, _ and -", name)
	}
	if slices.Contains([]string{"name", "environment", "roles", "groups", "for"}, name) {
		return fmt.Errorf("%q is reserved, so it cannot name the cookbook's attributes; choose another name", name)
	}
	return nil
}

func (c *initCommand) refuseExisting(name string) error {
	path := filepath.Join(c.Dir, name)
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists, so nothing was written", path)
	}
	return nil
}

// create writes a part of the skeleton.
func (c *initCommand) create(part, cookbook string) error {
	if err := c.refuseExisting("cookbooks/" + cookbook); err != nil {
		return err
	}
	fill := strings.NewReplacer("NAME", cookbook).Replace
	return fs.WalkDir(skeleton, part, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(c.Dir, fill(strings.TrimPrefix(name, "skeleton")))
		if entry.IsDir() {
			return os.MkdirAll(path, 0o777)
		}
		text, err := skeleton.ReadFile(name)
		if err == nil {
			err = writeNew(path, fill(string(text)))
		}
		if err != nil {
			return err
		}
		return say("created %s", oneLine(path))
	})
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func (c *initCommand) suggest(heading string, commands ...string) error {
	if filepath.Clean(c.Dir) != "." {
		commands = append([]string{"cd " + host.Quote(c.Dir)}, commands...)
	}
	return say("\n%s\n  %s", heading, strings.Join(commands, "\n  "))
}
