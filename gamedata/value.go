package gamedata

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

var (
	errEmptyCell   = errors.New("the cell is empty, but needs a value")
	errCoveredCell = errors.New("the cell is merged with the one to its left: give each column its own value")

	trueWords  = wordSet("true yes y 1 1.0 on x ✓ ✔ wahr ja vrai oui verdadero sí si vero verdadeiro sim waar sant sand tosi prawda pravda igaz doğru истина да")
	falseWords = wordSet("false no n 0 0.0 off falsch nein faux non falso não onwaar nee falskt falsk usann epätosi fałsz nepravda hamis yanlış ложь нет")

	// shortenedNumber is what a spreadsheet makes of an id that has 12 digits or more.
	shortenedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+(1[1-9]|[2-9]\d)$`)
)

// set fills a struct's field from a cell.
func (f *field) set(into reflect.Value, c cell, n notation) error {
	switch {
	case c.kind == uncalculatedCell:
		return errors.New("the formula has no saved result: open the workbook in a spreadsheet, recalculate it and save it")
	case c.kind == coveredCell:
		return errCoveredCell
	case c.isError():
		return fmt.Errorf("the cell holds the spreadsheet error %s: repair its formula", c.text)
	case c.text == "" && f.defaultText != "":
		c, n = cell{text: f.defaultText}, tagNotation
	case c.text == "" && f.mayBeEmpty():
		return nil
	case c.text == "":
		return errEmptyCell
	}
	switch {
	case f.isPointer:
		into.Set(reflect.New(f.valueType))
		return f.setValue(into.Elem(), c, n)
	case f.isList:
		return f.setList(into, c, n)
	}
	return f.setValue(into, c, n)
}

// setValue parses one value and checks it against the field's tags.
func (f *field) setValue(into reflect.Value, c cell, n notation) error {
	if choice := f.choiceSpelled(c.text); choice != nil && f.cellType.isText() {
		c.text = choice.text
	}
	if err := f.parse(into, c, n); err != nil {
		return err
	}
	return f.checkRules(into, c.text)
}

func (f *field) parse(into reflect.Value, c cell, n notation) error {
	switch f.cellType {
	case intType, uintType, floatType:
		return setNumber(into, c, n)
	case boolType:
		word := foldKey(c.text)
		if !trueWords[word] && !falseWords[word] {
			return fmt.Errorf("%s is neither true nor false: write TRUE or FALSE", quote(c.text))
		}
		into.SetBool(trueWords[word])
		return nil
	case durationType:
		duration, err := readDuration(c)
		into.SetInt(int64(duration))
		return err
	case timeType:
		moment, err := readTime(c, n.dateOrders)
		into.Set(reflect.ValueOf(moment).Convert(f.valueType))
		return err
	}
	text, err := f.readText(c, n)
	if err != nil {
		return err
	}
	if f.cellType == stringType {
		into.SetString(strings.Clone(text)) // The copy lets go of the rest of the line.
		return nil
	}
	if err := into.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)); err != nil {
		return fmt.Errorf("%s is not a valid %s: %w", quote(text), f.valueType.Name(), err)
	}
	return nil
}

// readText returns a cell as text, unless a spreadsheet has changed what was typed into it.
func (f *field) readText(c cell, n notation) (string, error) {
	const fix = "format the column as Text and type it again"
	isName := f.isKey || f.ref != "" || f.isList
	switch {
	case c.kind == percentCell:
		value, _ := strconv.ParseFloat(c.text, 64)
		return strconv.FormatFloat(withoutNoise(value*100), 'f', -1, 64) + "%", nil
	case c.kind == paddedCell:
		return "", fmt.Errorf("the cell shows zeros in front, but stores the number %s: %s", c.text, fix)
	case c.kind == dateCell && isName, c.isPartial:
		return "", fmt.Errorf("the spreadsheet has turned the cell into the date or time %s: %s", c.text, fix)
	case c.kind == typedCell && strings.Contains(c.text, "E+") && shortenedNumber.MatchString(c.text):
		return "", lostDigits(c.text)
	case isDigits(c.text) && mayBeRounded(c.text, c, n):
		return "", lostDigits(c.text)
	}
	return c.text, nil
}
