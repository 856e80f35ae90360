package gamedata

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/typo"
)

// column is the place of one field in one sheet.
type column struct {
	*field
	position int    // It is -1 if the sheet lacks the column.
	title    string // The header as the sheet spells it.
	notation notation
}

// fieldsNamed returns the fields whose headers are in the row, each once.
func (s *schema) fieldsNamed(r row) []*field {
	var named []*field
	for _, c := range r.cells {
		if f := s.byHeader[foldName(c.text)]; f != nil && !slices.Contains(named, f) {
			named = append(named, f)
		}
	}
	return named
}

// hasRequired reports whether the row has the header of every column that may not be missing.
func (s *schema) hasRequired(r row) bool {
	named := s.fieldsNamed(r)
	return !slices.ContainsFunc(s.fields, func(f *field) bool { return !f.optional && !slices.Contains(named, f) })
}

// findHeader returns the index of the header among rows, and how many fields it names. The header is the
// first row that has every required column, or else the row that has the most columns.
func findHeader(rows []row, s *schema) (index, matches int) {
	complete := false
	for i, r := range rows[:min(len(rows), headerSearchRows)] {
		count := len(s.fieldsNamed(r))
		// A title may happen to name the only required column, so a better row directly below still wins.
		if complete && count <= matches {
			break
		}
		if count > matches || count > 0 && s.hasRequired(r) {
			index, matches, complete = i, count, s.hasRequired(r)
		}
	}
	return index, matches
}

// readHeader finds the header and the column of each field, and reports whether the rows can be read.
func (t *loadedTable) readHeader() bool {
	s, before := t.schema, t.report.count
	index, matches := findHeader(t.sheet.rows, s)
	if matches == 0 {
		t.reportNoHeader()
		return false
	}
	t.header, t.above, t.body = t.sheet.rows[index], t.sheet.rows[:index], t.sheet.rows[index+1:]
	where := t.sheet.rowName(t.header.number)

	t.columns = make([]column, len(s.fields))
	t.fieldAt = make([]*field, len(t.header.cells))
	for i, f := range s.fields {
		t.columns[i] = column{field: f, position: -1}
	}
	var extras []string
	for position, c := range t.header.cells {
		f := s.byHeader[foldName(c.text)]
		if c.kind == uncalculatedCell || c.isError() {
			t.report.addf("%s, column %s: the header is a formula without a result: type the column's name", where, columnLetter(position))
		}
		if f == nil {
			if c.text != "" {
				extras = append(extras, c.text)
			}
			continue
		}
		found := &t.columns[slices.Index(s.fields, f)]
		if found.position >= 0 {
			t.report.addf("%s: columns %s and %s both have the header %s: remove or rename one",
				where, columnLetter(found.position), columnLetter(position), quote(f.header))
		}
		found.position, found.title, t.fieldAt[position] = position, c.text, f
	}
	for _, c := range t.columns {
		if c.position < 0 {
			t.reportAbsent(c.field, extras)
		}
	}
	return t.report.count == before
}

// reportAbsent reports a column that the header lacks, if it is required or seems to be misspelled.
func (t *loadedTable) reportAbsent(f *field, extras []string) {
	where := t.sheet.rowName(t.header.number)
	letterOf := func(text string) string {
		return columnLetter(slices.IndexFunc(t.header.cells, func(c cell) bool { return c.text == text }))
	}
	if !f.optional {
		advice := ""
		if nearest, _ := typo.Nearest(f.header, extras, foldName); nearest != "" {
			advice = fmt.Sprintf("; the nearest header is %s, in column %s", quote(nearest), letterOf(nearest))
		}
		t.report.addf("%s: the column %s is missing%s", where, quote(f.header), advice)
		return
	}
	for _, extra := range extras {
		if isNearMiss(foldName(extra), foldName(f.header)) || mentions(extra, foldName(f.header)) {
			t.report.addf("%s, column %s: the header %s would be ignored, but looks like the absent column %s: correct it, or give it a clearly different name",
				where, letterOf(extra), quote(extra), quote(f.header))
		}
	}
	// A header of two rows may name the column only in its upper row.
	if len(t.above) > 0 {
		upper := t.above[len(t.above)-1]
		for position, c := range upper.cells {
			if _, count := upper.filled(); count > 1 && foldName(c.text) == foldName(f.header) && t.header.at(position).text == "" && !isComment(upper) {
				t.report.addf("%s, column %s: the header %s is above the other headers: move it to row %d",
					t.sheet.rowName(upper.number), columnLetter(position), quote(c.text), t.header.number)
			}
		}
	}
}

func (t *loadedTable) reportNoHeader() {
	var headers []string
	for _, f := range t.schema.fields {
		headers = append(headers, f.header)
	}
	wanted := strings.Join(headers, ", ")
	if len(t.sheet.rows) == 0 {
		t.report.addf("%s: it is empty, but needs a header row with the columns %s", t.sheet.name, wanted)
		return
	}
	first, _ := t.sheet.rows[0].filled()
	t.report.addf("%s: there is no header row with the columns %s; row %d starts with %s",
		t.sheet.name, wanted, t.sheet.rows[0].number, quote(first))
}
