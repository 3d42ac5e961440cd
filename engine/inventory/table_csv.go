package inventory

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parseTable reads what tabdump prints, or a spreadsheet makes of that.
func parseTable(name, file string, saved []byte) (*Table, *TableError) {
	t := &Table{Name: name, file: file, places: map[string]int{}}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), saved) // What it cannot decode stays as it is.
	if nul := bytes.IndexByte(text, 0); nul >= 0 {
		return nil, t.errorf(1+bytes.Count(text[:nul], []byte("\n")), "this is not text; save the table as CSV in UTF-8")
	}
	reader := newCSVReader(text)
	for {
		cells, err := reader.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, t.malformed(malformed)
		} else if errors.Is(err, io.EOF) {
			break
		}
		for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
			cells = cells[:len(cells)-1]
		}
		line, _ := reader.FieldPos(0)
		var mistake *TableError
		switch {
		case len(cells) == 0:
		case t.Columns != nil:
			mistake = t.addRow(line, cells)
		case len(cells) > 1 || !strings.HasPrefix(cells[0], "sep="): // Excel's note of the separator.
			mistake = t.setHeader(line, cells)
		}
		if mistake != nil {
			return nil, mistake
		}
	}
	if t.Columns == nil {
		return nil, t.errorf(0, "the file is empty; a table starts with a header, such as #node,groups")
	}
	return t, nil
}

// newCSVReader takes the separator from the header, whose names hold none.
func newCSVReader(text []byte) *csv.Reader {
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	reader := csv.NewReader(bytes.NewReader(text))
	before, _, _ := bytes.Cut(text, []byte("#"))
	header, _, _ := bytes.Cut(text[bytes.LastIndexByte(before, '\n')+1:], []byte("\n"))
	if i := bytes.IndexAny(header, ",;\t"); i >= 0 {
		reader.Comma = rune(header[i])
	}
	reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.ReuseRecord = -1, reader.Comma != '\t', true
	return reader
}

func (t *Table) malformed(err *csv.ParseError) *TableError {
	if err.Line != err.StartLine {
		return t.errorf(err.StartLine, "a quote in this row is not closed")
	}
	mistake := t.errorf(err.Line, "column %d has a stray or unclosed quote; a cell with a quote in it is quoted, and doubles it", err.Column)
	mistake.Column = err.Column
	return mistake
}

func (t *Table) setHeader(line int, cells []string) *TableError {
	// The mark moves with its column in a spreadsheet.
	if !slices.ContainsFunc(cells, func(cell string) bool { return strings.HasPrefix(cell, "#") }) {
		return t.errorf(line, `the first row must be the header, which starts with "#", such as #node,groups`)
	}
	for place, cell := range cells {
		column := strings.ToLower(strings.TrimSpace(strings.TrimPrefix(cell, "#")))
		if !validName(column) {
			return t.errorf(line, "cell %d of the header is %s, which cannot name a column", place+1, quote(cell))
		}
		if _, repeated := t.places[column]; repeated {
			return t.errorf(line, "the header has the column %s twice", column)
		}
		t.Columns, t.places[column] = append(t.Columns, column), place
	}
	return nil
}

func (t *Table) addRow(line int, cells []string) *TableError {
	if len(cells) > len(t.Columns) {
		return t.errorf(line, "the row has %d cells, and the header %d; quote a value that has a comma in it", len(cells), len(t.Columns))
	}
	if strings.HasPrefix(cells[0], "#") && t.Columns[0] != "comments" {
		return t.errorf(line, `only the header starts with "#"; to leave a row out, put 1 in its disable column`)
	}
	r := row{line, make([]string, len(t.Columns))}
	copy(r.cells, cells)
	if disable := strings.ToLower(strings.TrimSpace(t.cell(&r, "disable"))); slices.Contains([]string{"", "0", "no"}, disable) {
		t.rows = append(t.rows, r)
	}
	return nil
}

// dump returns the header and some rows, as tabdump prints them.
func (t *Table) dump(rows []row) []byte {
	text := []byte("#" + strings.Join(t.Columns, ",") + "\n")
	for _, r := range rows {
		for place, cell := range r.cells {
			if place > 0 {
				text = append(text, ',')
			}
			if cell != "" {
				text = append(text, `"`+strings.ReplaceAll(cell, `"`, `""`)+`"`...)
			}
		}
		text = append(text, '\n')
	}
	return text
}
