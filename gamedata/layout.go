package gamedata

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// This file tells the rows that hold data from comments, repeated headers and shifted rows.

var (
	// hashValue is a value that starts like a comment: a rank, a colour, or a number too wide for its column.
	hashValue = regexp.MustCompile(`^#(\d.*|[0-9A-Fa-f]{3}|[0-9A-Fa-f]{6}|[0-9A-Fa-f]{8}|#{3,})$`)
	// commentMark starts what is certainly no value.
	commentMark = regexp.MustCompile("^(#+(\\s|$)|```)")
)

const howToComment = "remove the row, or start it with # and a space to make it a comment"

// isComment also holds for the Markdown fence around a table that was copied from a chat or a wiki.
func isComment(r row) bool {
	first := r.at(0)
	return strings.HasPrefix(first.text, "#") && !first.isError() || len(r.cells) == 1 && strings.HasPrefix(first.text, "```")
}

// dataRows returns the rows below the header that should hold data, and reports those with a wrong shape.
func (t *loadedTable) dataRows() []row {
	rows := make([]row, 0, len(t.body))
	narrowest := len(t.header.cells) + 1
	for _, r := range t.body {
		if !isComment(r) {
			narrowest = min(narrowest, len(r.cells))
		}
	}
	for _, r := range t.body {
		isData, problem := t.classify(r, narrowest)
		if problem != "" {
			t.report.addf("%s: %s", t.sheet.rowName(r.number), problem)
			t.incomplete = true
		} else if isData {
			rows = append(rows, r)
		}
	}
	return rows
}

func (t *loadedTable) classify(r row, narrowest int) (isData bool, problem string) {
	if isComment(r) {
		return false, t.unclearComment(r)
	}
	if r.badQuotes {
		return false, `a cell's quotes do not match: put the whole cell in quotes, and write "" for a quote inside it`
	}
	if named := t.schema.fieldsNamed(r); len(named) > 0 {
		if t.repeatsHeader(r, len(named)) {
			return false, ""
		}
		if len(named) > 1 && t.schema.hasRequired(r) {
			return false, fmt.Sprintf("this is a second header, with other columns than row %d: keep one table, with one header, in a sheet", t.header.number)
		}
	}
	if problem := t.shifted(r, narrowest); problem != "" {
		return false, problem
	}
	for _, c := range t.columns {
		if c.position >= 0 && t.header.at(c.position+1).kind == coveredCell {
			for next := c.position + 1; t.header.at(next).kind == coveredCell; next++ {
				if r.at(next).text != "" {
					return false, fmt.Sprintf("column %s has a value under the merged header %s: keep a field in one column", columnLetter(next), quote(c.title))
				}
			}
		}
	}
	// A row that has text only in columns of notes is empty.
	return slices.ContainsFunc(t.columns, func(c column) bool { return r.at(c.position).text != "" }), ""
}

// unclearComment describes a row that starts with # and may yet be data. It returns nothing for a plain comment.
func (t *loadedTable) unclearComment(r row) string {
	first, f := r.at(0), t.fieldAt[0]
	if f == nil {
		if first.text != "#" && t.isValidData(r) {
			return quote(first.text) + " may be a note on a row of data, or the start of a comment: remove the #, or leave only the # in that cell to skip the row"
		}
		return ""
	}
	_, count := r.filled()
	isNumeric := f.cellType.isNumber() && !strings.HasPrefix(first.text, "##")
	// With a mistake in another cell, the row still looks like data if it starts with one word, or is as wide as the header.
	fits := count > 1 && f.cellType == stringType && (!strings.Contains(first.text, " ") || len(r.cells) == len(t.header.cells))
	if count > 1 && !isNumeric && hashValue.MatchString(first.text) || !commentMark.MatchString(first.text) && (fits || t.isValidData(r)) {
		return quote(first.text) + " may be a value or the start of a comment: for a comment, put a space after the #; for a value, put another column before this one"
	}
	return ""
}

// isValidData reports whether the row has a value for some field, and every field accepts its cell.
func (t *loadedTable) isValidData(r row) bool {
	scratch := reflect.New(t.schema.rowType).Elem()
	return slices.ContainsFunc(t.columns, func(c column) bool { return r.at(c.position).text != "" }) &&
		!slices.ContainsFunc(t.columns, func(c column) bool { return c.set(scratch.FieldByIndex(c.index), r.at(c.position), c.notation) != nil })
}

// repeatsHeader reports whether the row is the header again. It names the given number of fields.
func (t *loadedTable) repeatsHeader(r row, named int) bool {
	present := 0
	for _, c := range t.columns {
		if c.position < 0 {
			continue
		}
		present++
		// In a table of one column, "name" below the header "Name" is a value.
		if text := r.at(c.position).text; foldName(text) != foldName(c.title) || named == 1 && text != c.title {
			return false
		}
	}
	return named == present
}

// shifted describes a row of CSV that a delimiter without quotes has split into too many cells.
// It returns nothing for other rows. Narrowest is the fewest cells that any row has.
func (t *loadedTable) shifted(r row, narrowest int) string {
	delimiter, width := t.sheet.delimiter, len(t.header.cells)
	if delimiter == 0 {
		return ""
	}
	overflows := len(r.cells) > width && slices.ContainsFunc(r.cells[width:], func(c cell) bool { return c.text != "" })
	// An empty cell too many is harmless, unless it is the last column's own cell that was pushed out.
	last := t.fieldAt[width-1]
	mayBePushed := len(r.cells) > width && (last == nil || last.mayBeEmpty())

	for position, f := range t.fieldAt {
		if f == nil || delimiter != ',' || !isSplitNumber(f, r.at(position).text, r.at(position+1).text) {
			continue
		}
		// In a file whose rows leave out their last cells, the fraction may land in a column of text.
		landsInText := position+1 < width && (t.fieldAt[position+1] == nil || t.fieldAt[position+1].cellType == stringType)
		if overflows || mayBePushed || t.header.at(position+1).text == "" || landsInText && narrowest < width && len(r.cells) > narrowest {
			return fmt.Sprintf("the row has too many cells, and %s in column %s (%s) looks like one number that its comma has split: put it in quotes, or write it with a decimal point and no thousands separator",
				quote(r.at(position).text+","+r.at(position+1).text), columnLetter(position), f.header)
		}
	}
	if overflows || mayBePushed && narrowest <= width && r.at(width-1).text != "" {
		return fmt.Sprintf("the row has %d cells, but the header has %d: put a cell that contains %q in quotes, or give the extra column a header",
			len(r.cells), width, string(delimiter))
	}
	return ""
}

// isSplitNumber reports whether two neighbouring cells could be the halves of one number for the field.
func isSplitNumber(f *field, left, right string) bool {
	left, right = strings.TrimLeft(left, "+-−"), strings.TrimRight(right, "% ")
	if !f.cellType.isNumber() || !isDigits(strings.ReplaceAll(left, ".", "")) || !isDigits(strings.Replace(right, ".", "", 1)) {
		return false
	}
	_, isGrouped := scanNumber(left+","+right, decimalPoint)
	_, isFraction := scanNumber(left+","+right, decimalComma)
	return isGrouped || isFraction && f.cellType == floatType
}

// looksLikeUnits reports whether a row fills columns of numbers, and fills them only with words.
// Errs has the error of each column.
func (t *loadedTable) looksLikeUnits(r row, errs []error) bool {
	words := 0
	for i, c := range t.columns {
		value := r.at(c.position)
		if !c.cellType.isNumber() || value.text == "" {
			continue
		}
		if errs[i] == nil || !value.isText() || value.isError() || isDash(value.text) || strings.ContainsAny(value.text, "0123456789") {
			return false
		}
		words++
	}
	return words > 1 || words == 1 && r.at(t.columns[0].position).text == ""
}

// hasNumber reports whether the row has a value for a field that is a number.
func (t *loadedTable) hasNumber(r row) bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.cellType.isNumber() && r.at(c.position).text != "" })
}

// checkAboveHeader reports data directly above the header, which is where sorting a whole sheet puts it.
func (t *loadedTable) checkAboveHeader() {
	if len(t.above) == 0 {
		return
	}
	r := t.above[len(t.above)-1]
	if r.number != t.header.number-1 || isComment(r) || !t.hasNumber(r) || !t.isValidData(r) {
		return
	}
	t.report.addf("%s: this looks like data, but is above the header in row %d: move the header to the top, or start this row with # if it is a title",
		t.sheet.rowName(r.number), t.header.number)
}
