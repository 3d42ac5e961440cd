package lang

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// forecast bounds the result of one of cty's functions from its converted
// arguments, since cty would make it whatever its size.
type forecast func(c *Call, args []cty.Value) (size, error)

// forecasts has the functions whose result can be far larger than their arguments.
func forecasts() map[string]forecast {
	return map[string]forecast{
		"format":     func(c *Call, args []cty.Value) (size, error) { return forecastFormat(c, args, false) },
		"formatlist": func(c *Call, args []cty.Value) (size, error) { return forecastFormat(c, args, true) },
		"indent": func(c *Call, args []cty.Value) (size, error) {
			width, _ := c.number(0).Int64()
			return size{bytes: int(min(max(width, 0), MaxString+1)) * (strings.Count(rawText(args[1]), "\n") + 1)}, nil
		},
		"join": func(c *Call, args []cty.Value) (s size, _ error) {
			for _, list := range args[1:] {
				items := c.Eval.weigh(list)
				s.bytes += items.bytes + max(items.values-2, 0)*len(rawText(args[0]))
			}
			return s, nil
		},
		"split": func(_ *Call, args []cty.Value) (size, error) {
			return size{values: strings.Count(rawText(args[1]), rawText(args[0]))}, nil
		},
		"csvdecode": func(_ *Call, args []cty.Value) (size, error) {
			return size{values: strings.Count(rawText(args[0]), ",") + 2*strings.Count(rawText(args[0]), "\n")}, nil
		},
		"regex": func(c *Call, args []cty.Value) (size, error) {
			_, _ = c.compile(rawText(args[0]), rawText(args[1])) // cty reports a bad pattern.
			return size{}, nil
		},
		"regexall": func(c *Call, args []cty.Value) (size, error) {
			pattern, err := c.compile(rawText(args[0]), rawText(args[1]))
			if err != nil {
				return size{}, nil
			}
			each := pattern.NumSubexp() + 1
			return size{values: each * matches(pattern, rawText(args[1]), MaxValues/each)}, nil
		},
	}
}

// rawText returns the escaped text of a string, and nothing for another value.
func rawText(value cty.Value) string {
	if value, _ = Unmark(value); value.Type() != cty.String || value.IsNull() {
		return ""
	}
	return value.AsString()
}

// compile returns a regular expression, if matching it against text is affordable.
func (c *Call) compile(pattern, text string) (*regexp.Regexp, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	// Matching takes at worst the length of the text times that of the program.
	if program, err := syntax.Compile(parsed.Simplify()); err == nil && !c.afford(len(program.Inst)*(1+len(text)/32)) {
		return nil, c.Eval.stopped
	}
	return regexp.Compile(pattern)
}

// matches returns a bound on how often pattern matches, which passes most only
// if the matches do.
func matches(pattern *regexp.Regexp, text string, most int) int {
	if len(text) < most {
		return len(text) + 1
	}
	most = min(max(most, 0), MaxValues)
	if found := len(pattern.FindAllStringIndex(text, most+1)); found <= most {
		return found
	}
	return len(text) + 1
}

// forecastFormat adds up the verbs of a format. For formatlist, each list among
// the arguments gives one element to a row.
func forecastFormat(c *Call, args []cty.Value, byRow bool) (size, error) {
	format, rows, next := rawText(args[0]), 1, 1
	eachRow, once := len(format), 0
	for rest := format; ; {
		_, after, found := strings.Cut(rest, "%")
		rest = strings.TrimLeft(after, "#+- .0123456789[]")
		if !found || rest == "" || eachRow+once > MaxString {
			return size{bytes: rows*min(eachRow, MaxString+1) + once}, nil
		}
		widths, position, _ := strings.Cut(after[:len(after)-len(rest)], "[")
		for digits := range strings.FieldsFuncSeq(widths, func(c rune) bool { return c < '0' }) {
			width, _ := strconv.Atoi(digits) // Too large a number gives the largest.
			eachRow += min(width, MaxString+1)
		}
		verb := rest[0]
		if rest = rest[1:]; verb == '%' {
			continue
		} else if given, err := strconv.Atoi(strings.TrimSuffix(position, "]")); err == nil {
			next = given
		}
		if next < 1 || next >= len(args) {
			continue
		}
		arg, _ := Unmark(args[next])
		next++
		items, s := []cty.Value{arg}, c.Eval.weigh(arg)
		if byRow && !arg.IsNull() && IsList(arg.Type()) {
			items, rows, once = arg.AsValueSlice(), max(rows, arg.LengthInt()), once+s.bytes+s.values
		} else {
			eachRow += s.bytes + s.values
		}
		if err := checkOperands(verb, items); err != nil || !c.afford(s.values*stepsPerValue) {
			return size{}, err
		}
	}
}

// checkOperands refuses a string that a verb would print as a huge number.
func checkOperands(verb byte, items []cty.Value) error {
	for i := 0; i < len(items) && strings.IndexByte("bdoxXeEfgG", verb) >= 0; i++ {
		if _, err := toNumber(items[i]); errors.Is(err, errHugeNumber) {
			return err
		}
	}
	return nil
}
