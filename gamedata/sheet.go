package gamedata

import (
	"fmt"
	"strings"

	"github.com/xuri/excelize/v2"
)

// sheet holds the cells of a CSV file, or of one sheet of a workbook, before they have a meaning.
type sheet struct {
	name      string // The name in messages, such as items.csv or game.xlsx, sheet "Items".
	delimiter rune   // It is zero for a workbook.
	rows      []row  // Empty rows are left out.
}

type row struct {
	number    int // The number that a spreadsheet shows.
	cells     []cell
	badQuotes bool // The line of CSV could not be split into cells, and is its own only cell.
}

// cell is a cell's text without spaces around it. A workbook also records what kind of value it is.
type cell struct {
	text string
	kind cellKind
	// isPartial says that a date is shown without its year or its day, or a time without its seconds.
	// A spreadsheet chooses such a format when it converts what was typed, such as 1-6 or 1:30.
	isPartial bool
	isBold    bool // It is set only for text.
}

type cellKind uint8

const (
	typedCell        cellKind = iota // Text from a CSV file, which may stand for a value of any type.
	textCell                         // Text that the spreadsheet keeps as text, and so has not rounded.
	numberCell                       // A stored number, written with a decimal point.
	percentCell                      // A stored number that is shown as a percentage. The text of 5% is 0.05.
	groupedCell                      // A stored number that is shown with thousands separators.
	paddedCell                       // A stored number that is shown with zeros in front.
	boolCell                         // The text is TRUE or FALSE.
	dateCell                         // The text is in ISO form.
	clockCell                        // The text is h:mm:ss.
	errorCell                        // A formula that failed.
	uncalculatedCell                 // A formula whose result was not saved.
	coveredCell                      // A cell that is merged with the cell to its left. It has no text.
)

func (c cell) isStoredNumber() bool { return c.kind >= numberCell && c.kind <= paddedCell }

func (c cell) isText() bool { return c.kind == typedCell || c.kind == textCell }

// formulaErrors is what spreadsheets in common languages write into a CSV file for a formula that failed.
var formulaErrors = wordSet(`#REF! #N/A #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #FIELD! #BLOCKED!
	#BEZUG! #NV #WERT! #ZAHL! #ÜBERLAUF! #VALEUR! #NOM? #NOMBRE! #NUL! #¡REF! #N/D #¡VALOR! #¡DIV/0! #¿NOMBRE? #¡NUM!
	#VALOR! #NOME? #NÚM! #RIF! #VALORE! #VERW! #N/B #WAARDE! #DEEL/0! #NAAM? #ССЫЛКА! #Н/Д #ЗНАЧ! #ДЕЛ/0! #ИМЯ? #ЧИСЛО!`)

func (c cell) isError() bool {
	if code, ok := strings.CutPrefix(c.text, "Err:"); ok && len(code) == 3 && isDigits(code) {
		return true
	}
	return c.kind == errorCell || strings.HasPrefix(c.text, "#") && formulaErrors[foldKey(c.text)]
}

// at returns the cell in a column, which is empty if the row ends before it or the column is missing.
func (r row) at(column int) cell {
	if column < 0 || column >= len(r.cells) {
		return cell{}
	}
	return r.cells[column]
}

// filled returns the text of the first cell that is not empty, and the number of such cells.
func (r row) filled() (first string, count int) {
	for _, c := range r.cells {
		if c.text != "" {
			if count == 0 {
				first = c.text
			}
			count++
		}
	}
	return first, count
}

func (s *sheet) rowName(number int) string { return fmt.Sprintf("%s, row %d", s.name, number) }

// columnLetter returns A for column 0. No sheet has more columns than excelize has letters for.
func columnLetter(column int) string {
	letter, _ := excelize.ColumnNumberToName(column + 1)
	return letter
}
