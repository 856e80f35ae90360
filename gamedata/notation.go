package gamedata

import (
	"cmp"
	"strings"
)

// decimalMarks is a set of the marks that may stand before a fraction.
type decimalMarks uint8

const (
	decimalPoint decimalMarks = 1 << iota
	decimalComma
)

// notation is what the other cells of a sheet show about how a column is written.
// It settles the cells that could be read in two ways.
type notation struct {
	decimalMarks decimalMarks // The marks that the column proves, or if it proves none, that the sheet does.
	isBorrowed   bool         // The marks come from the sheet's other columns.
	usualMark    decimalMarks // The mark that usually goes with the file's delimiter.
	dateOrders   dateOrders   // The orders that the column proves.
	keepsDigits  bool         // The column has a number longer than a spreadsheet keeps, so none has rounded it.
}

// tagNotation is the notation of the values in struct tags.
var tagNotation = notation{decimalMarks: decimalPoint, keepsDigits: true}

// learnNotation sets the notation of each column from the cells that can be read in only one way.
func learnNotation(columns []column, rows []row, delimiter rune) {
	var inSheet decimalMarks
	for i := range columns {
		c := &columns[i]
		for _, r := range rows {
			value := r.at(c.position)
			switch {
			case !value.isText() || value.text == "":
			case !c.isList:
				c.notation.learn(c.cellType, value.text)
			case strings.ContainsAny(value.text, listSeparators):
				for part := range strings.FieldsFuncSeq(value.text, isListSeparator) {
					c.notation.learn(c.cellType, trim(part))
				}
			case strings.Contains(value.text, ", ") || !strings.Contains(value.text, ","):
				for part := range strings.SplitSeq(value.text, ", ") {
					if c.cellType == floatType || !strings.Contains(part, ",") {
						c.notation.learn(c.cellType, trim(part))
					}
				}
			}
		}
		inSheet |= c.notation.decimalMarks
	}
	for i := range columns {
		n := &columns[i].notation
		n.isBorrowed = n.decimalMarks == 0
		n.decimalMarks = cmp.Or(n.decimalMarks, inSheet)
		switch delimiter {
		case ',':
			n.usualMark = decimalPoint
		case ';':
			n.usualMark = decimalComma
		}
	}
}

func (n *notation) learn(t cellType, text string) {
	if len(text) > spreadsheetDigits {
		digits := strings.TrimPrefix(text, "-")
		n.keepsDigits = n.keepsDigits || isDigits(digits) && len(strings.Trim(digits, "0")) > spreadsheetDigits
	}
	switch {
	case t == timeType:
		n.dateOrders |= provenDateOrder(text)
	case t.isNumber() && strings.ContainsAny(text, ".,"):
		_, withPoint := scanNumber(text, decimalPoint)
		_, withComma := scanNumber(text, decimalComma)
		if withPoint && !withComma {
			n.decimalMarks |= decimalPoint
		}
		if withComma && !withPoint {
			n.decimalMarks |= decimalComma
		}
	}
}
