package gamedata

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// worksheetReader reads the XML of one sheet in a single pass.
//
// Excelize's row iterator does not say what type a cell has or whether a formula has a result, and it takes
// damaged XML for the end of the sheet. Its methods for one cell search every merged range on each call.
type worksheetReader struct {
	book        *workbook
	decoder     *xml.Decoder
	rows        []row
	row, column int // The position of the last cell, counted from 1.
	cells       int
}

// storedCell is a cell as the XML has it.
type storedCell struct {
	valueType            string
	style                int
	value                string
	hasValue, hasFormula bool
}

func (w *workbook) readSheet(name string) (*sheet, error) {
	if err := w.loadSharedStrings(name); err != nil {
		return nil, damaged(err)
	}
	r := worksheetReader{book: w, decoder: xml.NewDecoder(bytes.NewReader(w.parts[name]))}
	r.decoder.CharsetReader = w.file.CharsetReader
	if err := r.read(); err != nil {
		return nil, err
	}
	return &sheet{name: w.sheetName(name), rows: r.rows}, nil
}

func (w *workbook) sheetName(name string) string { return fmt.Sprintf("%s, sheet %q", w.name, name) }

func (r *worksheetReader) read() error {
	for {
		token, err := r.decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damaged(err)
		}
		element, ok := token.(xml.StartElement)
		if !ok {
			continue
		}
		switch element.Name.Local {
		case "row":
			err = r.startRow(element)
		case "c":
			err = r.readCell(element)
		case "mergeCell":
			err = r.merge(attribute(element, "ref"))
		case "sheetData", "mergeCells", "worksheet":
		default:
			// Other elements, such as the anchor of a checkbox, may have a child named row.
			if skipErr := r.decoder.Skip(); skipErr != nil {
				err = damaged(skipErr)
			}
		}
		if err != nil {
			return err
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (r *worksheetReader) startRow(element xml.StartElement) error {
	number, _ := strconv.Atoi(attribute(element, "r"))
	number = cmp.Or(number, r.row+1)
	switch {
	case number > maxRows:
		return errTooManyRows
	case number < r.row:
		return damaged(errors.New("its rows are out of order"))
	}
	r.row, r.column = number, 0
	return nil
}

func (r *worksheetReader) readCell(element xml.StartElement) error {
	r.column++
	if name := attribute(element, "r"); name != "" {
		column, _, err := excelize.CellNameToCoordinates(name)
		if err != nil {
			return damaged(err)
		}
		r.column = column
	}
	stored := storedCell{valueType: attribute(element, "t")}
	if style := attribute(element, "s"); style != "" {
		stored.style, _ = strconv.Atoi(style)
	}
	if err := r.readContent(&stored); err != nil {
		return damaged(err)
	}
	c, err := r.book.interpret(stored)
	if err != nil {
		return damaged(err)
	}
	if c.text == "" {
		return nil
	}
	if len(r.rows) == 0 || r.rows[len(r.rows)-1].number != r.row {
		r.rows = append(r.rows, row{number: r.row})
	}
	return r.put(&r.rows[len(r.rows)-1], r.column-1, c)
}

// readContent reads the children of a cell's element, up to its end.
func (r *worksheetReader) readContent(stored *storedCell) error {
	var value strings.Builder
	inValue := false
	for depth := 1; depth > 0; {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			if name == "f" || name == "rPh" { // An rPh element holds the pronunciation of Japanese text.
				stored.hasFormula = stored.hasFormula || name == "f"
				if err := r.decoder.Skip(); err != nil {
					return err
				}
				continue
			}
			depth++
			inValue = name == "v" || name == "t"
			stored.hasValue = stored.hasValue || inValue
		case xml.EndElement:
			depth--
			inValue = false
		case xml.CharData:
			if inValue {
				value.Write(token)
			}
		}
	}
	stored.value = value.String()
	return nil
}

func (r *worksheetReader) put(into *row, column int, c cell) error {
	missing := max(0, column+1-len(into.cells))
	r.cells += max(1, missing)
	switch {
	case column >= maxColumns:
		return errTooManyColumns
	case r.cells > maxCells:
		return errTooManyCells
	}
	into.cells = append(into.cells, make([]cell, missing)...)
	into.cells[column] = c
	return nil
}

// merge gives the value of a merged range to each of its rows that has other content. The value stays in the
// first column of the range, because a heading that is merged across the table is not a value of every field.
func (r *worksheetReader) merge(area string) error {
	from, to, _ := strings.Cut(area, ":")
	left, top, fromErr := excelize.CellNameToCoordinates(from)
	right, bottom, toErr := excelize.CellNameToCoordinates(cmp.Or(to, from))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return damaged(err)
	}
	first, found := slices.BinarySearchFunc(r.rows, top, func(r row, number int) int { return r.number - number })
	if !found || r.rows[first].at(left-1).text == "" {
		return nil
	}
	value := r.rows[first].at(left - 1)
	for i := first; i < len(r.rows) && r.rows[i].number <= bottom; i++ {
		c := value
		for column := left - 1; column < right; column++ {
			if err := r.put(&r.rows[i], column, c); err != nil {
				return err
			}
			c = cell{kind: coveredCell}
		}
	}
	return nil
}

// escapedCharacter is how a workbook writes a control character in text.
var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// interpret turns a stored cell into its text and its kind.
func (w *workbook) interpret(stored storedCell) (cell, error) {
	value := trim(stored.value)
	isEmptyText := stored.hasValue && (stored.valueType == "str" || stored.valueType == "inlineStr")
	if stored.hasFormula && (value == "" && !isEmptyText || value == "0" && w.staleZeros) {
		return cell{text: "=", kind: uncalculatedCell}, nil
	}
	if value == "" {
		return cell{}, nil
	}
	switch stored.valueType {
	case "s":
		shared := w.file.SharedStrings
		index, err := strconv.Atoi(value)
		if err != nil || shared == nil || index < 0 || index >= len(shared.SI) {
			return cell{}, errors.New("the text of a cell is missing")
		}
		return storedText(shared.SI[index].String(), w.format(stored.style)), nil
	case "str", "inlineStr":
		if strings.Contains(value, "_x") {
			value = escapedCharacter.ReplaceAllStringFunc(value, func(escape string) string {
				code, _ := strconv.ParseUint(escape[2:6], 16, 16)
				return string(rune(code))
			})
		}
		return storedText(value, w.format(stored.style)), nil
	case "b":
		return cell{text: strings.ToUpper(strconv.FormatBool(value == "1" || value == "true")), kind: boolCell}, nil
	case "e":
		return cell{text: value, kind: errorCell}, nil
	case "d":
		return cell{text: value, kind: dateCell}, nil
	}
	return storedNumber(value, w.format(stored.style), w.date1904)
}

func storedText(text string, format cellFormat) cell {
	return cell{text: strings.ReplaceAll(trim(text), "\r\n", "\n"), kind: textCell, isBold: format.isBold}
}
