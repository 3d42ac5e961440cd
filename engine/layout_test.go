package engine_test

import (
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/converge/converge/engine"
)

func formatText(t *testing.T, saved string) (engine.Formatted, error) {
	return engine.Format(inMemory(t, "", files{"a.hcl": saved}), "a.hcl")
}

func TestFormatKeepsEncodingLineEndsAndText(t *testing.T) {
	for name, c := range map[string]struct{ saved, want string }{
		"alignment":       {"x {\na=1\nlong=2\n}\n", "x {\n  a    = 1\n  long = 2\n}\n"},
		"CRLF":            {"a=1\r\nb=2\r\n", "a = 1\r\nb = 2\r\n"},
		"mixed line ends": {"a=1\r\nb=2\nc=3", "a = 1\r\nb = 2\nc = 3"},
		"BOM":             {"\ufeffa=1\n", "\ufeffa = 1\n"},
		"UTF-16LE":        {"\xff\xfea\x00=\x001\x00\r\x00\n\x00", "\xff\xfea\x00 \x00=\x00 \x001\x00\r\x00\n\x00"},
		"UTF-16BE":        {"\xfe\xff\x00a\x00=\x001", "\xfe\xff\x00a\x00 \x00=\x00 \x001"},
		"not normalised":  {"a=\"e\u0301\"\n", "a = \"e\u0301\"\n"},
		"heredoc":         {"a=<<-E\n\t x  ${b}\n   E\n", "a = <<-E\n\t x  ${b}\n   E\n"},
		"host function":   {"a=host::exists( \"x\" )\n", "a = host::exists(\"x\")\n"},
		"empty":           {"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := formatText(t, c.saved)
			equal(t, "error", nil, err)
			equal(t, "content", c.want, string(got.Content))
			again, err := formatText(t, c.want)
			equal(t, "error of the second pass", nil, err)
			equal(t, "second pass", engine.Formatted{Before: got.After, After: got.After, Content: got.Content}, again)
		})
	}
}

func TestFormatRefuses(t *testing.T) {
	for want, saved := range map[string]string{
		"Unclosed configuration block": "x {\n",
		"Nested too deeply":            "a = " + strings.Repeat("[", 100_000),
		"Not UTF-8 text":               "a=\"\xe9\"\n",
		"would change its meaning":     "a = b.0 .e1\n", // Without the space, 0.e1 is one number.
	} {
		if _, err := formatText(t, saved); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := engine.Format(afero.NewMemMapFs(), "a.hcl"); engine.Diagnostics(err) == nil {
		t.Errorf("a missing file gave %v", err)
	}
}
