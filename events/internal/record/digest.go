package record

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/converge/converge/events"
)

// Placeholder stands for each node's own name in the result of a group.
const Placeholder = "<node>"

// digest sums up events: as they are, and with the node's name masked.
type digest struct{ literal, masked uint64 }

func (d *digest) add(seed maphash.Seed, next digest) {
	d.literal = maphash.Comparable(seed, [2]uint64{d.literal, next.literal})
	d.masked = maphash.Comparable(seed, [2]uint64{d.masked, next.masked})
}

// mix adds all of e but its times to d, and returns the size of its text. The
// JSON form is used because it has every field.
func (t *tracker) mix(d *digest, e *events.Event) (size int) {
	f, timeless := t.fleet, *e
	timeless.Time, timeless.Seconds, timeless.Node = time.Time{}, 0, ""
	f.scratch = timeless.AppendJSON(f.scratch[:0])
	size, sum := len(f.scratch), maphash.Bytes(f.seed, f.scratch)
	next := digest{sum, sum}
	m := mask{name: t.node.Name}
	if masked := m.event(timeless); m.count > 0 {
		f.scratch = masked.AppendJSON(f.scratch[:0])
		// The count tells our placeholders from text that looks like one.
		next.masked = maphash.Bytes(f.seed, f.scratch) + uint64(m.count)
	}
	d.add(f.seed, next)
	return size
}

// mask puts [Placeholder] for a node's name. It leaves alone what commands
// printed, the lines of a diff and the source of the site.
type mask struct {
	name string
	// count is how many it has replaced.
	count int
}

// text replaces the name where it is a whole word: cn1 is not in cn10.
func (m *mask) text(text string) string {
	var out strings.Builder
	copied := 0
	for from := 0; ; {
		i := strings.Index(text[from:], m.name)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(m.name)
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(text[end:])
		if from = end; !inWord(before) && !inWord(after) {
			out.WriteString(text[copied:start] + Placeholder)
			copied = end
			m.count++
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (m *mask) event(e events.Event) events.Event {
	if e.Kind == events.ResourceOutput || e.Kind == Omission {
		return e
	}
	e.Resource, e.Error, e.Message = m.text(e.Resource), m.text(e.Error), m.text(e.Message)
	e.Reason, e.Unknown, e.Assumptions = m.text(e.Reason), m.text(e.Unknown), mapped(e.Assumptions, m.text)
	e.Causes, e.Changes, e.Diagnostics = mapped(e.Causes, m.cause), mapped(e.Changes, m.change), mapped(e.Diagnostics, m.diagnostic)
	return e
}

func (m *mask) cause(c events.Cause) events.Cause {
	c.Resource = m.text(c.Resource)
	return c
}

func (m *mask) change(c events.Change) events.Change {
	c.Summary, c.Notes = m.text(c.Summary), mapped(c.Notes, m.text)
	if hunks := strings.Index(c.Diff, "\n@@"); hunks >= 0 && strings.HasPrefix(c.Diff, "--- ") {
		if paths := m.text(c.Diff[:hunks]); paths != c.Diff[:hunks] {
			c.Diff = paths + c.Diff[hunks:]
		}
	}
	return c
}

func (m *mask) diagnostic(d events.Diagnostic) events.Diagnostic {
	d.Summary, d.Detail = m.text(d.Summary), m.text(d.Detail)
	return d
}

// action returns a itself if it does not name the node, and else a copy.
func (m *mask) action(a *Action) *Action {
	before, masked := m.count, *a
	masked.Resource, masked.Causes, masked.Remarks = m.text(a.Resource), mapped(a.Causes, m.cause), mapped(a.Remarks, m.event)
	if a.End != nil {
		masked.End = new(m.event(*a.End))
	}
	if m.count == before {
		return a
	}
	return &masked
}

func (m *mask) result(r *Result) {
	r.Error, r.Doing = m.text(r.Error), m.text(r.Doing)
	r.Run.Actions, r.Run.Remarks = mapped(r.Run.Actions, m.action), mapped(r.Run.Remarks, m.event)
	if r.Run.Last != nil {
		r.Run.Last = new(m.event(*r.Run.Last))
	}
}

func mapped[T any](values []T, change func(T) T) []T {
	values = slices.Clone(values)
	for i := range values {
		values[i] = change(values[i])
	}
	return values
}
