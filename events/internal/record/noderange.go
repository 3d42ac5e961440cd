package record

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// numbered is a name split around its last number, if it has one.
type numbered struct{ prefix, number, suffix string }

func splitName(name string) numbered {
	const digits = "0123456789"
	end := strings.LastIndexAny(name, digits) + 1
	if end == 0 {
		return numbered{prefix: name}
	}
	prefix := strings.TrimRight(name[:end], digits)
	return numbered{prefix, name[len(prefix):end], name[end:]}
}

// NodeRange writes names as --nodes reads them, such as cn[01-08,11],login.
func NodeRange(names []string) string {
	rest := make([]numbered, len(names))
	for i, name := range names {
		rest[i] = splitName(name)
	}
	slices.SortFunc(rest, func(a, b numbered) int {
		return cmp.Or(strings.Compare(a.prefix, b.prefix), strings.Compare(a.suffix, b.suffix),
			len(a.number)-len(b.number), strings.Compare(a.number, b.number))
	})
	var words []string
	for len(rest) > 0 {
		first, count := rest[0], 1
		for first.number != "" && count < len(rest) && rest[count].prefix == first.prefix && rest[count].suffix == first.suffix {
			count++
		}
		if count > 1 {
			first.number = "[" + numberList(rest[:count]) + "]"
		}
		words, rest = append(words, first.prefix+first.number+first.suffix), rest[count:]
	}
	return strings.Join(words, ",")
}

// numberList joins neighbours only where the first one's padding spells them all.
func numberList(names []numbered) string {
	var items []string
	for len(names) > 0 {
		item, count := names[0].number, 1
		start, err := strconv.Atoi(item)
		for err == nil && count < len(names) && names[count].number == fmt.Sprintf("%0*d", len(item), start+count) {
			count++
		}
		if count > 1 {
			item += "-" + names[count-1].number
		}
		items, names = append(items, item), names[count:]
	}
	return strings.Join(items, ",")
}
