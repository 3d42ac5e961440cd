package resources

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The time fields of a cron job, checked and with names turned into numbers.
type (
	cronMinute  string
	cronHour    string
	cronDay     string
	cronMonth   string
	cronWeekday string
)

const cronTimeType = "number, string or list"

func (*cronMinute) TypeName() string  { return cronTimeType }
func (*cronHour) TypeName() string    { return cronTimeType }
func (*cronDay) TypeName() string     { return cronTimeType }
func (*cronMonth) TypeName() string   { return cronTimeType }
func (*cronWeekday) TypeName() string { return cronTimeType }

func (f *cronMinute) Decode(value any) error { return cronRange{0, 59, ""}.decode(value, (*string)(f)) }
func (f *cronHour) Decode(value any) error   { return cronRange{0, 23, ""}.decode(value, (*string)(f)) }
func (f *cronDay) Decode(value any) error    { return cronRange{1, 31, ""}.decode(value, (*string)(f)) }

func (f *cronMonth) Decode(value any) error {
	return cronRange{1, 12, "january february march april may june july august september october november december"}.decode(value, (*string)(f))
}

func (f *cronWeekday) Decode(value any) error {
	return cronRange{0, 7, "sunday monday tuesday wednesday thursday friday saturday sunday"}.decode(value, (*string)(f))
}

// cronRange is the values that a field allows. names starts at first.
type cronRange struct {
	first, last int
	names       string
}

func (r cronRange) decode(value any, field *string) error {
	var given scalars
	if err := given.Decode(value); err != nil {
		return err
	}
	items := strings.Split(strings.Join(given, ","), ",")
	for i, item := range items {
		var err error
		if items[i], err = r.item(strings.TrimSpace(item)); err != nil {
			return err
		}
	}
	*field = strings.Join(items, ",")
	return nil
}

// item reads "*", "N" or "N-M", of which the first and last may end in "/STEP".
func (r cronRange) item(text string) (string, error) {
	span, step, stepped := strings.Cut(text, "/")
	from, to, ranged := strings.Cut(span, "-")
	if stepped {
		n, err := cronRange{first: 1, last: r.last}.number(step, 0)
		if err != nil || !ranged && span != "*" {
			return "", fmt.Errorf("in %q, a step must be from 1 to %d and follow * or a range", text, r.last)
		}
		step = "/" + strconv.Itoa(n)
	}
	if span == "*" {
		return span + step, nil
	}
	low, err := r.number(from, 0)
	if err != nil || !ranged {
		return strconv.Itoa(low), err
	}
	high, err := r.number(to, low-r.first)
	if err == nil && high < low {
		err = fmt.Errorf("the range %q runs backwards; write it as two", span)
	}
	return fmt.Sprintf("%d-%d%s", low, high, step), err
}

// number reads a value. Of two with one name, it takes the first that is not
// before the index start, so that "fri-sun" ends at 7.
func (r cronRange) number(text string, start int) (int, error) {
	names := strings.Fields(r.names)
	for _, start := range []int{min(start, len(names)), 0} {
		if i := slices.IndexFunc(names[start:], func(name string) bool {
			return strings.EqualFold(text, name) || strings.EqualFold(text, name[:3])
		}); i >= 0 {
			return r.first + start + i, nil
		}
	}
	n, err := strconv.ParseUint(text, 10, 8)
	if err != nil || int(n) < r.first || int(n) > r.last {
		return 0, fmt.Errorf("%q is not from %d to %d", text, r.first, r.last)
	}
	return int(n), nil
}
