package inventory

import "strconv"

// A pattern stands for every name made of one choice from each of its parts.
type pattern [][]choice

// A choice is text or, if width is set, the numbers first to last, padded with zeros.
type choice struct {
	text        string
	first, last uint64
	width       int
}

func literal(text string) []choice { return []choice{{text: text}} }

// count saturates just above maxNames, so that products of counts cannot overflow.
func (c choice) count() uint64 {
	if c.last < c.first {
		return 0
	}
	return min(c.last-c.first, maxNames) + 1
}

func (c choice) appendTo(name []byte, i uint64) []byte {
	if c.width == 0 {
		return append(name, c.text...)
	}
	number := strconv.FormatUint(c.first+i, 10)
	for range c.width - len(number) {
		name = append(name, '0')
	}
	return append(name, number...)
}

// size returns the number of names, saturated like count, and the length of the longest.
func (pat pattern) size() (count uint64, longest int) {
	count = 1
	for _, part := range pat {
		sum, widest := uint64(0), 0
		for _, c := range part {
			sum = min(sum+c.count(), maxNames+1)
			widest = max(widest, len(c.text), c.width)
			if c.width > 0 {
				widest = max(widest, len(strconv.FormatUint(c.last, 10)))
			}
		}
		count = min(count*sum, maxNames+1)
		longest += widest
	}
	return count, longest
}

func (pat pattern) expand() []string {
	count, longest := pat.size()
	if count == 0 {
		return nil // the parts before an empty one may be of any size
	}
	return pat.appendNames(make([]string, 0, count), make([]byte, 0, longest))
}

func (pat pattern) appendNames(names []string, prefix []byte) []string {
	if len(pat) == 0 {
		return append(names, string(prefix))
	}
	for _, c := range pat[0] {
		for i := range c.count() {
			names = pat[1:].appendNames(names, c.appendTo(prefix, i))
		}
	}
	return names
}
