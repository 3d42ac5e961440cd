package xcat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/converge/converge/engine/inventory"
)

// The lists of scripts, in the order that they run.
const (
	Postscripts     = "postscripts"
	Postbootscripts = "postbootscripts"
)

const (
	startMarker = "-start-here"
	endMarker   = "-end-here"
)

// Entry is a script to run.
type Entry struct {
	// Words are its name and its arguments.
	Words []string
	// List is [Postscripts] or [Postbootscripts].
	List string
	// section is such as defaults-postscripts.
	section string
}

// Name returns the script's path in the folder.
func (e Entry) Name() string { return e.Words[0] }

func (e Entry) String() string { return strings.Join(e.Words, " ") }

// list writes the default, image and node sections of a list, without repeats.
func (r *rendering) list(list string) {
	var seen []string
	for _, source := range [...]struct{ name, entries string }{
		{"defaults", r.keep(r.Inventory.Value(inventory.DefaultsRow, inventory.Attribute{Table: "postscripts", Column: list}))},
		{"osimage", r.imageCell("osimage", list)},
		{"node", r.value("postscripts", list)},
	} {
		entries := commaList(source.entries)
		if entries == nil {
			continue
		}
		r.write("# ", source.name, "-", list, startMarker, "\n")
		for _, entry := range entries {
			if !slices.Contains(seen, entry) {
				seen = append(seen, entry)
				r.entry(entry)
			}
		}
		r.write("# ", source.name, "-", list, endMarker, "\n")
	}
}

func (r *rendering) entry(text string) {
	separator := ""
	for word := range strings.FieldsSeq(text) {
		r.write(separator)
		// Only at the start of a line does the shell read name=value as more than text.
		if name, value, assigns := strings.Cut(word, "="); assigns && separator != "" {
			r.word(name)
			r.write("=")
			word = value
		}
		r.word(word)
		separator = " "
	}
	r.write("\n")
}

// cutMarker returns the section and list that a marker starts or ends.
func cutMarker(marker, suffix string) (section, list string, ok bool) {
	section, ok = strings.CutSuffix(marker, suffix)
	source, list, sourced := strings.Cut(section, "-")
	if !sourced {
		source, list = "node", section
	}
	return section, list, ok && (list == Postscripts || list == Postbootscripts) && slices.Contains([]string{"defaults", "osimage", "node"}, source)
}

// Program is a script taken apart.
type Program struct {
	// Preamble is the bash that sets the environment.
	Preamble string
	Entries  []Entry
}

// Split takes the lists out of a node's script. A list that the template lacks
// comes from the tables all the same.
func (t *Template) Split(node string, script Script) (Program, error) {
	r := &rendering{Template: t, node: node}
	r.write(string(script.Text), "\n")
	for _, list := range []string{Postscripts, Postbootscripts} {
		if !strings.Contains(string(script.Text), list+startMarker+"\n") {
			r.list(list)
		}
	}
	program, err := split(string(r.Text))
	return program, cmp.Or(r.err, err)
}

func split(text string) (program Program, _ error) {
	var preamble strings.Builder
	var open []Entry // the sections around a line
	for line := range strings.Lines(text) {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		section, list, starts := cutMarker(strings.TrimSpace(comment), startMarker)
		_, _, ends := cutMarker(strings.TrimSpace(comment), endMarker)
		switch {
		case isComment && starts:
			open = append(open, Entry{List: list, section: section})
		case isComment && ends && len(open) > 0:
			open = open[:len(open)-1]
		case len(open) == 0:
			preamble.WriteString(line)
		case !isComment:
			entry := open[len(open)-1]
			var err error
			if entry.Words, err = shellquote.Split(line); err != nil {
				return program, fmt.Errorf("%s: a line among the %s: %w", inventory.TemplateName, entry.List, err)
			} else if len(entry.Words) > 0 {
				program.Entries = append(program.Entries, entry)
			}
		}
	}
	if len(open) > 0 {
		return program, fmt.Errorf("%s lacks the line \"# %s%s\"", inventory.TemplateName, open[0].section, endMarker)
	}
	program.Preamble = preamble.String()
	return program, nil
}

// Section returns the entries under a marker, such as postscripts-start-here or
// defaults-postscripts-start-here, and whether it is one.
func (p Program) Section(marker string) (entries []Entry, isMarker bool) {
	section, _, isMarker := cutMarker(marker, startMarker)
	for _, entry := range p.Entries {
		if isMarker && (entry.section == section || entry.List == section) {
			entries = append(entries, entry)
		}
	}
	return entries, isMarker
}

// List returns the entries of [Postscripts] or [Postbootscripts].
func (p Program) List(list string) []Entry {
	entries, _ := p.Section(list + startMarker)
	return entries
}
