package resources

import (
	"errors"
	"slices"
	"strings"
)

const utf8BOM = "\xef\xbb\xbf"

// The words that make a line the marker of a managed block, whatever its comment.
const (
	blockBegin = "BEGIN converge: "
	blockEnd   = "END converge: "
)

func isBlockMarker(text string) bool {
	return strings.Contains(text, blockBegin) || strings.Contains(text, blockEnd)
}

// editedLines is a file as lines, from which every byte can be had back.
type editedLines struct {
	bom   string
	lines []editedLine
}

type editedLine struct {
	// marks is the byte order marks that joining files leaves before a line.
	marks string
	// ending is "\n" or "\r\n". The last line may have "\r" or nothing.
	text, ending string
}

func splitEdited(content string) (*editedLines, error) {
	for _, wide := range []string{"\xff\xfe", "\xfe\xff", "\x00\x00\xfe\xff"} {
		if strings.HasPrefix(content, wide) {
			return nil, errors.New("it is UTF-16 or UTF-32, and a line of UTF-8 would corrupt it")
		}
	}
	rest := strings.TrimPrefix(content, utf8BOM)
	e := &editedLines{bom: content[:len(content)-len(rest)]}
	for line := range strings.Lines(rest) {
		bare := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		text := strings.TrimLeft(bare, utf8BOM)
		e.lines = append(e.lines, editedLine{bare[:len(bare)-len(text)], text, line[len(bare):]})
	}
	return e, nil
}

func (e *editedLines) String() string {
	var content strings.Builder
	content.WriteString(e.bom)
	for _, line := range e.lines {
		content.WriteString(line.marks + line.text + line.ending)
	}
	return content.String()
}

// replace puts texts in the place of the lines from start up to end. They end
// as the nearest line above does.
func (e *editedLines) replace(start, end int, texts ...string) {
	ending := "\n"
	for _, near := range e.lines[max(start-2, 0):min(max(start, 1), len(e.lines))] {
		if strings.HasSuffix(near.ending, "\n") {
			ending = near.ending
		}
	}
	if start > 0 && len(texts) > 0 {
		switch above := &e.lines[start-1]; above.ending {
		case "":
			above.ending = ending
		case "\r":
			above.ending = "\r\n"
		}
	}
	lines := make([]editedLine, len(texts))
	for i, text := range texts {
		lines[i] = editedLine{text: text, ending: ending}
	}
	e.lines = slices.Replace(e.lines, start, end, lines...)
}

// inBlocks says of each line whether it is a marker or lies between a pair.
func (e *editedLines) inBlocks() []bool {
	inside, begin := make([]bool, len(e.lines)), -1
	for i, line := range e.lines {
		if inside[i] = isBlockMarker(line.text); strings.Contains(line.text, blockBegin) {
			begin = i
		} else if inside[i] {
			for ; begin >= 0 && begin < i; begin++ {
				inside[begin] = true
			}
			begin = -1
		}
	}
	return inside
}

// outsideBlock moves a place between two lines out of the block that it is in,
// by steps of 1 or -1.
func (e *editedLines) outsideBlock(at, step int) int {
	inside := e.inBlocks()
	for at > 0 && at < len(e.lines) && inside[at-1] && inside[at] && !strings.Contains(e.lines[at].text, blockBegin) {
		at += step
	}
	return at
}
