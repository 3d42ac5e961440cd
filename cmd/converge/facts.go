package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
)

type factsCommand struct {
	Name string `arg:"" optional:"" help:"One fact to print, such as cpu.total."`
}

func (c *factsCommand) Run(ctx context.Context) (err error) {
	facts := host.NewFacts(host.New("/", "").Reader())
	var path []string
	if c.Name != "" {
		path = strings.Split(strings.TrimPrefix(c.Name, "facts."), ".")
	}
	level := map[string]json.RawMessage{}
	for _, name := range facts.Names() {
		if level[name] = nil; path == nil || path[0] == name {
			if level[name], err = facts.Get(ctx, name); err != nil {
				return err
			}
		}
	}
	var shown any = level
	for _, key := range path {
		value, found := level[key]
		if !found {
			return fmt.Errorf("there is no fact %s; where it says %q, the choices are: %s", c.Name, key, strings.Join(slices.Sorted(maps.Keys(level)), ", "))
		}
		shown, level = value, nil
		_ = json.Unmarshal(value, &level) // What is not a map has no keys.
	}
	return printJSON(shown)
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
