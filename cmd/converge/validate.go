package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

type validateCommand struct {
	siteArgument
	nodeFlags
	JSON bool `help:"Print JSON."`
}

func (c *validateCommand) Run(ctx context.Context) error {
	outcome, err := engine.Validate(ctx, c.checkingConfig(c.Site))
	if err != nil {
		return err
	}
	if c.JSON {
		return failedUnless(outcome.Valid, printJSON(outcome))
	}
	var diagnostics []events.Diagnostic
	for _, finding := range outcome.Findings {
		if len(finding.Nodes) < outcome.Nodes {
			finding.Detail += "\nOn " + someOf(finding.Nodes) + "."
		}
		diagnostics = append(diagnostics, finding.Diagnostic)
	}
	if err := showDiagnostics(diagnostics); err != nil || !outcome.Valid {
		return failedUnless(outcome.Valid, err)
	}
	if outcome.Nodes > 1 {
		return say("%s is valid for %s, with up to %s each.", c.Site, count(outcome.Nodes, "node"), count(outcome.Resources, "resource"))
	}
	return say("%s is valid: %s.", c.Site, count(outcome.Resources, "resource"))
}

func failedUnless(good bool, err error) error {
	if err == nil && !good {
		return exitFailed
	}
	return err
}

func showDiagnostics(diagnostics []events.Diagnostic) error {
	return format.WriteDiagnostics(os.Stderr, diagnostics, styleFor(os.Stderr))
}

// showMistakes prints the mistakes in a site in full, and returns what is left
// to say of err.
func showMistakes(err error) error {
	if mistakes := engine.Diagnostics(err); mistakes != nil {
		return failedUnless(false, showDiagnostics(mistakes))
	}
	return err
}

func someOf(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
