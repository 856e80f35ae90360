package gamedata

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// cellFormat is what the format of a workbook's cell says about its value. A workbook stores dates and
// lengths of time as numbers of days, so only the format tells them from other numbers.
type cellFormat struct {
	kind      cellKind
	isPartial bool // See the field of cell.
	isBold    bool
	width     int // The number of digits that a format such as 0000 fills with zeros.
}

var (
	elapsedTimeCode = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	// decorationCode finds the literal text, padding, colours and locales in a format's code.
	decorationCode = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
)

func formatOf(style *excelize.Style) cellFormat {
	if style.CustomNumFmt != nil {
		return formatOfCode(*style.CustomNumFmt)
	}
	// The xlsx standard gives these numbers to its built-in formats.
	switch id := style.NumFmt; {
	case id == 9, id == 10:
		return cellFormat{kind: percentCell}
	case id == 3, id == 4:
		return cellFormat{kind: groupedCell}
	case id >= 18 && id <= 21, id == 32, id == 33, id >= 45 && id <= 47:
		return cellFormat{kind: clockCell, isPartial: id == 18 || id == 20 || id == 32}
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58, id >= 71 && id <= 81:
		return cellFormat{kind: dateCell, isPartial: !slices.Contains([]int{14, 15, 22, 30, 31}, id)}
	}
	return cellFormat{kind: numberCell}
}

func formatOfCode(code string) cellFormat {
	code = strings.ToLower(code)
	bare, _, _ := strings.Cut(decorationCode.ReplaceAllString(code, ""), ";")
	switch {
	case strings.ContainsAny(bare, "yd"):
		return cellFormat{kind: dateCell, isPartial: !strings.Contains(bare, "y") || !strings.Contains(bare, "d")}
	case strings.ContainsAny(bare, "hs"), elapsedTimeCode.MatchString(code):
		return cellFormat{kind: clockCell, isPartial: strings.Contains(bare, ":") && !strings.Contains(bare, "s")}
	case strings.Contains(bare, "m"):
		return cellFormat{kind: dateCell, isPartial: true}
	case strings.Contains(bare, "%"):
		return cellFormat{kind: percentCell}
	case strings.Contains(bare, "#,#"):
		return cellFormat{kind: groupedCell}
	case len(bare) > 1 && strings.Trim(bare, "0") == "":
		return cellFormat{kind: paddedCell, width: len(bare)}
	}
	return cellFormat{kind: numberCell}
}

// storedNumber returns the cell for a number as a workbook stores it.
func storedNumber(text string, format cellFormat, date1904 bool) (cell, error) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return cell{}, fmt.Errorf("a cell has %s in place of a number", quote(text))
	}
	const millisecondsInDay, lastDay = 24 * 60 * 60 * 1000, 2958465 // The last day is in the year 9999.
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return cell{text: text, kind: errorCell}, nil
	case format.kind == dateCell && value >= 0 && value <= lastDay:
		// Excelize rounds to seconds, so it is given only the day.
		day, err := excelize.ExcelDateToTime(math.Floor(value), date1904)
		clock := time.Duration(math.Round((value-math.Floor(value))*millisecondsInDay)) * time.Millisecond
		text = day.Add(clock).Format("2006-01-02 15:04:05.999")
		return cell{text: strings.TrimSuffix(text, " 00:00:00"), kind: dateCell, isPartial: format.isPartial}, err
	case format.kind == clockCell && math.Abs(value) <= lastDay:
		ms := int64(math.Round(math.Abs(value) * millisecondsInDay))
		text = strings.TrimSuffix(fmt.Sprintf("%d:%02d:%02d.%03d", ms/3600000, ms/60000%60, ms/1000%60, ms%1000), ".000")
		if value < 0 {
			text = "-" + text
		}
		return cell{text: text, kind: clockCell, isPartial: format.isPartial}, nil
	}
	c := cell{text: strconv.FormatFloat(withoutNoise(value), 'f', -1, 64), kind: format.kind}
	if !c.isStoredNumber() || c.kind == paddedCell && len(c.text) >= format.width {
		c.kind = numberCell
	}
	return c, nil
}

// withoutNoise removes the error that binary arithmetic leaves beyond a spreadsheet's 15 digits, so that
// =0.1+0.2 is 0.3, as it is in a CSV file. A number that uses its digits, such as =1/3, stays as it is.
func withoutNoise(value float64) float64 {
	if value == math.Trunc(value) {
		return value
	}
	rounded := strconv.FormatFloat(value, 'e', spreadsheetDigits-1, 64)
	if !strings.Contains(rounded, "000e") {
		return value
	}
	value, _ = strconv.ParseFloat(rounded, 64)
	return value
}
