package events_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/events"
)

func TestDiagnosticString(t *testing.T) {
	for want, d := range map[string]events.Diagnostic{
		"Bad":                     {Summary: "Bad"},
		"site.hcl: Bad":           {Summary: "Bad", Excerpt: events.Excerpt{File: "site.hcl"}},
		"site.hcl:3: Bad: Fix it": {Summary: "Bad", Detail: "Fix it", Excerpt: events.Excerpt{File: "site.hcl", Line: 3, Source: []string{"x"}}},
	} {
		if diff := cmp.Diff(want, d.String()); diff != "" {
			t.Error(diff)
		}
	}
}
