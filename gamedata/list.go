package gamedata

import (
	"fmt"
	"reflect"
	"strings"
)

// listSeparators separate the values of a list. A comma does so only in a cell that has none of them.
const listSeparators = ";|\n"

func isListSeparator(r rune) bool { return strings.ContainsRune(listSeparators, r) }

func (f *field) setList(into reflect.Value, c cell, n notation) error {
	parts, err := f.splitList(c, n)
	if err != nil {
		return err
	}
	list := reflect.MakeSlice(into.Type(), len(parts), len(parts))
	for i, part := range parts {
		c.text = trim(part)
		if c.text == "" {
			return fmt.Errorf("value %d of the list is empty", i+1)
		}
		if err := f.setValue(list.Index(i), c, n); err != nil {
			return err
		}
	}
	into.Set(list)
	return nil
}

func (f *field) splitList(c cell, n notation) ([]string, error) {
	switch {
	case c.kind == groupedCell && len(c.text) > 3:
		return nil, fmt.Errorf("the cell stores the one number %s, which may have been typed as a list with commas: format the column as Text, and separate values with semicolons", c.text)
	case !c.isText():
		return []string{c.text}, nil
	case strings.ContainsAny(c.text, listSeparators):
		var parts []string
		for line := range strings.Lines(strings.ReplaceAll(c.text, "|", ";")) {
			if trim(line) != "" {
				parts = append(parts, strings.Split(strings.TrimSuffix(trim(line), ";"), ";")...)
			}
		}
		return parts, nil
	}
	text := strings.TrimSuffix(c.text, ",")
	parts := strings.Split(text, ",")
	if f.cellType == durationType && commaBetweenDigits.MatchString(text) && !strings.Contains(text, ":") {
		return []string{text}, nil // The comma in 1,5s is a decimal mark.
	}
	if !f.cellType.isNumber() {
		return parts, nil
	}

	if f.cellType == floatType && strings.Contains(text, ", ") {
		return strings.Split(text, ", "), nil
	}
	_, isGrouped := scanNumber(text, decimalPoint)
	_, isFraction := scanNumber(text, decimalComma)
	var ambiguous bool
	switch {
	case len(parts) == 1:
		ambiguous = (isGrouped || isFraction) && strings.Contains(strings.TrimRight(text, "% "), " ")
	case f.cellType != floatType:
		ambiguous = isGrouped && strings.Contains(text, ",0")
	case isFraction && n.decimalMarks == decimalComma:
		return []string{text}, nil
	default:
		// Without a point in the cell, 0,5,0,25 may be two numbers or four.
		usesPoints := n.decimalMarks == decimalPoint || !isFraction && (strings.Contains(text, ".") || n.decimalMarks == 0 && n.usualMark == decimalPoint)
		ambiguous = isGrouped || !usesPoints
	}
	if ambiguous {
		return nil, fmt.Errorf("%s can be split into numbers in more than one way: separate the values with semicolons, and end a list of one value with a semicolon", quote(c.text))
	}
	return parts, nil
}
