package main

import (
	"context"
	"fmt"
	"os"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/events/format"
)

type validateCommand struct {
	siteArgument
	nodeFlags
}

func (c *validateCommand) Run(ctx context.Context) error {
	site, err := engine.Compile(ctx, c.checkingConfig(c.Site))
	if mistakes := engine.Diagnostics(err); mistakes != nil {
		if err := format.WriteDiagnostics(os.Stderr, mistakes, styleFor(os.Stderr)); err != nil {
			return err
		}
		return exitFailed
	} else if err != nil {
		return err
	}
	if err := format.WriteDiagnostics(os.Stderr, site.Warnings(), styleFor(os.Stderr)); err != nil {
		return err
	}
	return say("%s is valid: %s.", c.Site, count(len(site.Resources()), "resource"))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
