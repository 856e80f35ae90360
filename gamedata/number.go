package gamedata

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// spreadsheetDigits is how many digits of a number a spreadsheet keeps. It turns the rest into zeros.
const spreadsheetDigits = 15

// number is an exact decimal: its digits times ten to the power of its exponent.
type number struct {
	sign       string // It is "-" or empty.
	digits     string // They have no zeros in front, so zero has none at all.
	exponent   int
	percent    bool
	scientific bool
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func isDash(text string) bool { return text == "-" || text == "–" || text == "—" }

// scanNumber reads text as a number with the given decimal mark, and reports whether it is one.
func scanNumber(text string, mark decimalMarks) (number, bool) {
	var n number
	n.sign, text = cutSign(text)
	text, n.percent = strings.CutSuffix(text, "%")
	if n.percent {
		text = trim(text)
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		exponent, err := strconv.ParseInt(strings.Replace(text[i+1:], "−", "-", 1), 10, 16)
		if err != nil {
			return n, false
		}
		text, n.exponent, n.scientific = text[:i], int(exponent), true
	}
	decimal, separators := ".", ", \u00A0\u202F\u2009'’"
	if mark == decimalComma {
		decimal, separators = ",", ". \u00A0\u202F\u2009'’"
	}
	whole, fraction, _ := strings.Cut(text, decimal)
	if whole != "" && !isDigits(whole) && !n.scientific {
		whole = joinGroups(whole, separators)
	}
	digits := whole + fraction
	n.digits = strings.TrimLeft(digits, "0")
	n.exponent -= len(fraction)
	if n.percent {
		n.exponent -= 2
	}
	return n, isDigits(digits)
}

// cutSign splits off a number's sign. Accounting formats write -3 as (3) or as 3-.
func cutSign(text string) (sign, rest string) {
	switch first, size := utf8.DecodeRuneInString(text); {
	case first == '+':
		return "", text[size:]
	case strings.ContainsRune("-−–‐‑", first):
		return "-", text[size:]
	case first == '(' && strings.HasSuffix(text, ")"):
		return "-", text[1 : len(text)-1]
	case strings.HasSuffix(text, "-"):
		return "-", text[:len(text)-1]
	}
	return "", text
}

// joinGroups removes the thousands separators from text if they are all alike and in their right places.
// Otherwise it returns text as it is. The Indian grouping, 1,23,456, is right too.
func joinGroups(text, separators string) string {
	separator, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, "0123456789"))
	if !strings.ContainsRune(separators, separator) {
		return text
	}
	groups := strings.Split(text, string(separator))
	first, middle, last := groups[0], groups[1:len(groups)-1], groups[len(groups)-1]
	size := 3
	if len(middle) > 0 && len(middle[0]) == 2 && separator == ',' {
		size = 2
	}
	if first == "" || first[0] == '0' || len(first) > size || len(last) != 3 {
		return text
	}
	for _, group := range middle {
		if len(group) != size {
			return text
		}
	}
	return strings.Join(groups, "")
}

// readNumber reads a cell as a number. Whole says whether the field holds only whole numbers.
func readNumber(c cell, n notation, whole bool) (number, error) {
	c.text = width.Fold.String(c.text) // East Asian keyboards type wide digits and marks.
	if c.kind == dateCell || c.kind == clockCell {
		return number{}, fmt.Errorf("the spreadsheet has turned the cell into the date or time %s: format the column as Number and type it again", c.text)
	}
	withPoint, pointFits := scanNumber(c.text, decimalPoint)
	if pointFits && (c.isStoredNumber() || !strings.ContainsAny(c.text, ".,")) {
		withPoint.percent = withPoint.percent || c.kind == percentCell
		return withPoint, nil
	}
	withComma, commaFits := scanNumber(c.text, decimalComma)
	// A fraction in another column is too little to show that the whole number 1.000 means 1.
	if whole && n.isBorrowed && n.decimalMarks != 0 && strings.Contains(c.text, ".") == (n.decimalMarks == decimalPoint) {
		n.decimalMarks = decimalPoint | decimalComma
	}
	switch {
	case !pointFits && !commaFits && strings.HasPrefix(c.text, "##"):
		return number{}, fmt.Errorf("%s is what a spreadsheet shows in a column that is too narrow: widen it and save again", quote(c.text))
	case !pointFits && !commaFits && isDash(c.text):
		return number{}, fmt.Errorf("%s is not a number: write 0, or leave the cell empty if it has no value", quote(c.text))
	case !pointFits && !commaFits:
		return number{}, fmt.Errorf("%s is not a number: write digits, without a unit or a currency sign", quote(c.text))
	case !commaFits, pointFits && n.decimalMarks == decimalPoint:
		return withPoint, nil
	case !pointFits, n.decimalMarks == decimalComma:
		return withComma, nil
	}

	// The text has one mark with three digits after it, as 1.234 has, and the other cells do not settle it.
	mark, asFraction, asThousands := decimalPoint, withPoint, withComma
	if strings.Contains(c.text, ",") {
		mark, asFraction, asThousands = decimalComma, withComma, withPoint
	}
	if n.decimalMarks == 0 {
		_, fractionIsWhole := asFraction.wholeDigits()
		switch {
		case whole && n.usualMark != mark && (n.usualMark != 0 || !fractionIsWhole || c.kind == textCell):
			return asThousands, nil
		case !whole && mark == decimalPoint && n.usualMark == decimalPoint:
			return asFraction, nil
		}
	}
	plain := strings.NewReplacer(".", "", ",", "").Replace(c.text)
	end := strings.IndexAny(c.text, ".,") + len(".000")
	return number{}, fmt.Errorf("%s is ambiguous, because its mark may separate thousands or decimals: write %s or %s",
		quote(c.text), plain, c.text[:end]+"0"+c.text[end:])
}

// wholeDigits returns the number's digits up to the decimal mark, and reports whether it has no fraction.
func (n number) wholeDigits() (string, bool) {
	const tooManyZeros = 21 // No integer type has this many digits, so more would change nothing.
	switch {
	case n.digits == "":
		return "0", true
	case n.exponent >= 0:
		return n.digits + strings.Repeat("0", min(n.exponent, tooManyZeros)), true
	}
	end := max(0, len(n.digits)+n.exponent)
	return n.digits[:end], strings.Trim(n.digits[end:], "0") == ""
}

// mayBeRounded reports whether a spreadsheet seems to have replaced the last of these digits with zeros.
// A round number, such as 5000000000000000, is taken to be meant.
func mayBeRounded(digits string, c cell, n notation) bool {
	const roundNumberDigits = 6
	if len(digits) <= spreadsheetDigits || c.kind == textCell {
		return false
	}
	significant := len(strings.TrimRight(digits, "0"))
	if c.isStoredNumber() {
		return significant > roundNumberDigits
	}
	return !n.keepsDigits && digits[0] != '0' && significant > roundNumberDigits && significant <= spreadsheetDigits
}

func lostDigits(text string) error {
	return fmt.Errorf(`%s looks like a long number whose last digits a spreadsheet has dropped: format the column as Text and type the number in full, or in a CSV file write it as ="123…"`, quote(text))
}

func setNumber(into reflect.Value, c cell, style notation) error {
	n, err := readNumber(c, style, !into.CanFloat())
	if err != nil {
		return err
	}
	if into.CanFloat() {
		if n.digits == "" {
			into.SetFloat(0)
			return nil
		}
		value, err := strconv.ParseFloat(n.sign+n.digits+"e"+strconv.Itoa(n.exponent), into.Type().Bits())
		if err != nil || value == 0 {
			return fmt.Errorf("%s is outside the range of the type %s", quote(c.text), into.Kind())
		}
		into.SetFloat(value)
		return nil
	}

	const shortenedFrom = 12 // A spreadsheet shows a number of this many digits in scientific notation.
	digits, isWhole := n.wholeDigits()
	switch {
	case n.percent:
		return fmt.Errorf("%s is written as a percentage, but the column holds whole numbers: remove the %% sign or format", quote(c.text))
	case !isWhole:
		return fmt.Errorf("%s is not a whole number", quote(c.text))
	case n.scientific && n.exponent > 0 && (len(strings.TrimRight(n.digits, "0")) > 1 || len(digits) >= shortenedFrom):
		return lostDigits(c.text)
	}
	bits := into.Type().Bits()
	if into.CanInt() {
		value, err := strconv.ParseInt(n.sign+digits, 10, bits)
		if err != nil {
			return fmt.Errorf("%s is outside the column's range, %d to %d", quote(c.text), int64(-1)<<(bits-1), uint64(1)<<(bits-1)-1)
		}
		into.SetInt(value)
	} else {
		value, err := strconv.ParseUint(digits, 10, bits)
		if err != nil || n.sign != "" && value != 0 {
			return fmt.Errorf("%s is outside the column's range, 0 to %d", quote(c.text), ^uint64(0)>>(64-bits))
		}
		into.SetUint(value)
	}
	if mayBeRounded(digits, c, style) {
		return lostDigits(c.text)
	}
	return nil
}
