package compile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/events"
)

// maxReported bounds the errors, and the warnings, of one compile.
const maxReported = 100

// Moment is what a run gives to an evaluation: the machine as it is now, and
// the properties of the custom resources that are running.
type Moment struct {
	Host lang.Host
	Pins *lang.Pins
}

// pass is one compile: of the whole site, or of a body while the run is under way.
type pass struct {
	*Site
	ctx  context.Context
	eval *lang.Eval

	// resources and collections are those made by this pass, in order.
	resources   []*Resource
	collections []*Collection

	// assigned has the keys of each of Options.Set.
	assigned [][]string

	errs, warnings lang.Errors
	reported       map[place]bool
	// muted has the summaries of errors that follow from an earlier one.
	muted map[string]bool
	// halted is set when a limit is passed: nothing more is expanded.
	halted     bool
	iterations int
}

type place struct {
	file, summary string
	offset        int
}

func (s *Site) newPass(ctx context.Context, at Moment) *pass {
	return &pass{Site: s, ctx: ctx, eval: &lang.Eval{Context: ctx, Library: s.library, Pins: at.Pins}}
}

// evalAt returns an evaluator that can read the host and the whole collection.
func (s *Site) evalAt(ctx context.Context, at Moment) *lang.Eval {
	return &lang.Eval{Context: ctx, Library: s.library, Host: at.Host, Pins: at.Pins, Declared: s.declared}
}

func placeOf(at hcl.Range, summary string) place { return place{at.Filename, summary, at.Start.Byte} }

// report keeps each error once, however many instances repeat it, and says
// whether there were none.
func (p *pass) report(errs lang.Errors) (ok bool) {
	for _, err := range errs {
		key := placeOf(err.Range, err.Summary)
		if err.Range.Start.Line == 0 {
			key.summary += err.Detail
		}
		list := &p.errs
		if err.Warning {
			list = &p.warnings
		}
		// What a stand-in makes go wrong says nothing of the real secret.
		if err.Secret && p.HasStandIns() {
			continue
		}
		if p.reported[key] || p.muted[err.Summary] || len(*list) > maxReported {
			continue
		}
		if p.reported == nil {
			p.reported = map[place]bool{}
		}
		p.reported[key], *list = true, append(*list, err)
	}
	return errs == nil
}

func (p *pass) errorf(at hcl.Range, summary, format string, args ...any) {
	p.report(lang.Errorf(at, summary, format, args...))
}

func (p *pass) warnf(at hcl.Range, summary, format string, args ...any) {
	warning := lang.Errorf(at, summary, format, args...)
	warning[0].Warning = true
	p.report(warning)
}

// mute hides a kind of error, because a file that could have prevented it did
// not load.
func (p *pass) mute(summaries ...string) {
	if p.muted == nil {
		p.muted = map[string]bool{}
	}
	for _, summary := range summaries {
		p.muted[summary] = true
	}
}

func (p *pass) stopped() bool { return p.halted || len(p.errs) > maxReported || p.ctx.Err() != nil }

func (p *pass) outcome() (warnings []events.Diagnostic, _ error) {
	warnings = p.diagnostics(p.warnings)
	if p.errs == nil {
		return warnings, nil
	}
	return nil, p.failure(p.errs, warnings...)
}

// Error is the mistakes in a site.
type Error struct {
	Diagnostics []events.Diagnostic
	// cause is the failure of a host:: function, if there was one.
	cause error
}

func (e *Error) Error() string {
	var lines []string
	for _, diagnostic := range e.Diagnostics {
		if !diagnostic.Warning {
			lines = append(lines, diagnostic.String())
		}
	}
	return strings.Join(lines, "\n")
}

func (e *Error) Unwrap() error { return e.cause }

// failure returns errs as an [*Error], or nil.
func (s *Site) failure(errs lang.Errors, warnings ...events.Diagnostic) error {
	if errs == nil {
		return nil
	}
	failure := &Error{Diagnostics: append(s.diagnostics(errs), warnings...)}
	for _, err := range errs {
		failure.cause = cmp.Or(failure.cause, err.Cause)
	}
	return failure
}

func (s *Site) diagnostics(errs lang.Errors) []events.Diagnostic {
	more := len(errs) > maxReported
	errs = slices.Clone(errs[:min(len(errs), maxReported)])
	slices.SortStableFunc(errs, func(a, b *lang.Error) int {
		return cmp.Or(cmp.Compare(a.Range.Filename, b.Range.Filename), cmp.Compare(a.Range.Start.Line, b.Range.Start.Line))
	})
	var list []events.Diagnostic
	for _, err := range errs {
		d := events.Diagnostic{
			Warning: err.Warning, Summary: err.Summary, Detail: lang.Shorten(s.Redact(lang.Unescape(err.Detail))),
			Excerpt: s.excerpt(err.Range, err.Range.Start.Line),
		}
		if err.Secret {
			d.Detail, d.Source = "The detail is withheld, because the expression touches a secret.", nil
		}
		list = append(list, d)
	}
	if more {
		list = append(list, events.Diagnostic{Warning: errs[0].Warning, Summary: fmt.Sprintf("Only the first %d are shown", maxReported)})
	}
	return list
}

func (s *Site) excerpt(at hcl.Range, lastLine int) events.Excerpt {
	excerpt := s.files.excerpt(at, lastLine)
	for i, line := range excerpt.Source {
		excerpt.Source[i] = maskURLs(s.Redact(line))
	}
	return excerpt
}
