package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/inspect"
	"github.com/converge/converge/engine/resource"
)

type explainCommand struct {
	Subject string `arg:"" help:"An attribute, such as node.nginx.port, or an address, such as 'service[nginx]'."`
	siteArgument
	nodeFlags
	JSON bool `help:"Print JSON."`
}

func (c *explainCommand) Run(ctx context.Context) error {
	site, err := engine.Compile(ctx, c.checkingConfig(c.Site))
	if err != nil {
		return showMistakes(err)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { _, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) }
	var explained any
	if id, notAddress := resource.ParseID(c.Subject); notAddress == nil && id.Type != "node" && !strings.Contains(id.Type, ".") {
		var resources []inspect.Resource
		resources, err = site.ExplainResource(ctx, c.Subject)
		for _, r := range resources {
			explainResource(row, r)
		}
		explained = resources
	} else {
		var attribute inspect.Attribute
		attribute, err = site.ExplainAttribute(ctx, c.Subject)
		explainAttribute(row, attribute)
		explained = attribute
	}
	if err = cmp.Or(err, table.Flush()); err != nil {
		return err
	} else if c.JSON {
		return printJSON(explained)
	}
	return say("%s", strings.TrimSpace(text.String()))
}

// written returns a value as JSON, which is also HCL.
func written(value any, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // It is JSON's own kinds of value.
	return strings.TrimSpace(text.String())
}

// brief is a value on one line that fits a table.
func brief(value any) string {
	const longest = 100
	text := written(value, "")
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return text
}

func explainAttribute(row func(...string), a inspect.Attribute) {
	row(a.Path + " = " + written(a.Value, "  ") + "\n")
	for _, d := range a.Definitions {
		row("  "+d.Outcome, d.Level, cmp.Or(d.Position, "-"), brief(d.Value))
	}
}

func explainResource(row func(...string), r inspect.Resource) {
	row(oneLine(r.Address) + ", declared at " + r.Position)
	for _, step := range r.Through {
		row(fmt.Sprintf("  in %s, %s at %s", oneLine(step.Name), step.How, cmp.Or(step.Position, "the command line")))
	}
	row("\n  action", "= "+brief(r.Actions))
	for _, name := range slices.Sorted(maps.Keys(r.Properties)) {
		row("  "+name, "= "+brief(r.Properties[name]))
	}
	for _, guard := range r.Guards {
		keyword, source, _ := strings.Cut(guard, " ")
		row("  "+keyword, "= "+source)
	}
	if r.Notifies != nil || r.NotifiedBy != nil {
		row()
	}
	for _, link := range r.Notifies {
		row(fmt.Sprintf("  notifies %s to %s (%s)", oneLine(link.Resource), link.Action, link.Timing))
	}
	for _, link := range r.NotifiedBy {
		row(fmt.Sprintf("  notified by %s to %s (%s)", oneLine(link.Resource), link.Action, link.Timing))
	}
	row()
}
