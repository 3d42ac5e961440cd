package format_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func newFormatter(t testing.TB, name string, w io.Writer, opts format.Options) format.Formatter {
	t.Helper()
	f, err := format.New(name, w, opts)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func render(t *testing.T, name string, opts format.Options, r run) string {
	t.Helper()
	var out strings.Builder
	if err := r.send(newFormatter(t, name, &out, opts)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func checkGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

func TestGolden(t *testing.T) {
	t.Setenv("NO_COLOR", "1") // Only Options decides.
	colour := regexp.MustCompile("\x1b\\[[0-9;]+m")
	for name, r := range sampleRuns() {
		t.Run(name, func(t *testing.T) {
			plain, coloured := render(t, "doc", format.Options{}, r), render(t, "doc", format.Options{Color: true}, r)
			stream := render(t, "json", format.Options{Color: true}, r)
			checkGolden(t, name+".txt", plain)
			checkGolden(t, name+".color", strings.ReplaceAll(coloured, "\x1b", "␛"))
			checkGolden(t, name+".jsonl", stream)
			minimal := render(t, "minimal", format.Options{}, r)
			checkGolden(t, name+".minimal", minimal)

			if diff := cmp.Diff(plain, colour.ReplaceAllString(coloured, "")); diff != "" {
				t.Errorf("colour changes the text:\n%s", diff)
			}
			if diff := cmp.Diff(format.Printable(plain+stream+minimal), plain+stream+minimal); diff != "" {
				t.Errorf("unprintable output:\n%s", diff)
			}
			failed := r[len(r)-1].Kind == events.RunFailed
			if got := strings.Contains(strings.ToLower(plain), "error:"); got != failed {
				t.Errorf(`prints "error:" = %t, but failed = %t`, got, failed)
			}
		})
	}
}

func TestJSONKeepsText(t *testing.T) {
	var got events.Event
	if err := json.Unmarshal([]byte(render(t, "json", format.Options{}, run{{Message: hostile + "é"}})), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ToValidUTF8(hostile, "\ufffd")+"é", got.Message); diff != "" {
		t.Error(diff)
	}
}

func TestUnknownFormatter(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	const builtIn = "the built-in ones are doc, html, json, junit, minimal"
	for name, want := range map[string]string{
		"dok":     `there is no program converge-formatter-dok on PATH; did you mean "doc"?`,
		"JUnit":   `there is no program converge-formatter-JUnit on PATH; did you mean "junit"?`,
		"slack":   "there is no program converge-formatter-slack on PATH; " + builtIn,
		"a/../sh": "give a name, not a path; " + builtIn,
		"":        "give a name, not a path; " + builtIn,
	} {
		_, err := format.New(name, io.Discard, format.Options{})
		if diff := cmp.Diff(fmt.Sprintf("unknown formatter %q: %s", name, want), fmt.Sprint(err)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"plain \\ \"text\"":  "plain \\ \"text\"",
		"é 日本\u00a0\ufffd":   "é 日本\u00a0\ufffd",
		"two\n\tlines\n":     "two\n\tlines\n",
		"\x1b]0;title\a":     `\x1b]0;title\a`,
		"dos\r\n":            `dos\r` + "\n",
		"\u202e\u200b\u009b": `\u202e\u200b\u009b`,
		"\xff\xc3":           `\xff\xc3`,
	} {
		if diff := cmp.Diff(want, format.Printable(text)); diff != "" {
			t.Errorf("Printable(%q):\n%s", text, diff)
		}
	}
}

func TestWriteDiagnostics(t *testing.T) {
	at := func(summary string, column, width int, source ...string) events.Diagnostic {
		return events.Diagnostic{Summary: summary, Excerpt: events.Excerpt{File: "site.hcl", Line: 99, Column: column, Width: width, Source: source}}
	}
	diagnostics := append(mistakes(),
		at("tabs and CRLF", 6, 1, "\ta = b\r"),
		at("wide and combining characters", 8, 2, "\"日本e\u0301\" 語x y"),
		at("the rest of the line", 5, 0, "a = [1,", "", "2]"),
		at("past the end", 40, 3, "a ="),
		at("a long line", 301, 4, strings.Repeat("a", 300)+"HERE"+strings.Repeat("z", 300)),
		at("many lines", 0, 0, strings.Split(strings.Repeat("x", 23), "")...),
		at("no source", 2, 2),
	)
	var out strings.Builder
	if err := format.WriteDiagnostics(&out, diagnostics, format.Options{}); err != nil {
		t.Fatal(err)
	}
	checkGolden(t, "diagnostics.txt", out.String())
}

func FuzzWriteDiagnostics(f *testing.F) {
	f.Add(hostile, 3, 2)
	f.Add(strings.Repeat("é", 400), 500, -1)
	f.Fuzz(func(t *testing.T, text string, column, width int) {
		excerpt := events.Excerpt{File: text, Line: 1, Column: column, Width: width, Source: []string{text}}
		var out strings.Builder
		err := format.WriteDiagnostics(&out, []events.Diagnostic{{Summary: text, Detail: text, Excerpt: excerpt}}, format.Options{})
		if got := out.String(); err != nil || got != format.Printable(got) {
			t.Errorf("wrote %q, %v", got, err)
		}
	})
}

// BenchmarkLargeRun is the whole cost of a formatter on 10,000 resources.
func BenchmarkLargeRun(b *testing.B) {
	for outcome, end := range map[string]events.Event{"unchanged": upToDate(), "first": updated(configChange())} {
		r := largeRun(10_000, func(int) events.Event { return end }).timed()
		for _, name := range format.Names() {
			b.Run(outcome+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if err := r.send(newFormatter(b, name, io.Discard, format.Options{Color: true})); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
