package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/events/format"
)

type testCommand struct {
	siteArgument
	Filter string `name:"run" placeholder:"TEXT" help:"Run only the tests that have this in their name or file."`
	JSON   bool   `help:"Print JSON."`
}

func (c *testCommand) Run(ctx context.Context) error {
	results, err := engine.Test(ctx, nodeFlags{}.config(c.Site), func(name, file string) bool {
		return strings.Contains(name, c.Filter) || strings.Contains(file, c.Filter)
	})
	switch {
	case err != nil:
		return showMistakes(err)
	case results == nil && c.Filter != "":
		return fmt.Errorf("no test has %q in its name or file", c.Filter)
	case results == nil:
		return errors.New("there are no tests; put test blocks in tests/*.hcl, beside the site file or in a cookbook")
	}
	failed := 0
	for _, result := range results {
		verdict := "ok  "
		if result.Failures != nil {
			verdict, failed = "FAIL", failed+1
		}
		if !c.JSON {
			err = errors.Join(err, say("%s %s (%s)", verdict, oneLine(result.Name), result.Position),
				format.WriteDiagnostics(os.Stdout, result.Failures, styleFor(os.Stdout)))
		}
	}
	if c.JSON {
		return failedUnless(failed == 0, printJSON(results))
	}
	return failedUnless(failed == 0, errors.Join(err, say("\n%d passed, %d failed", len(results)-failed, failed)))
}
