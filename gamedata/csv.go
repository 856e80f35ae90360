package gamedata

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
)

var (
	// delimiterLine is the first line that tells Excel the delimiter. Excel does not show it as a row.
	delimiterLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])"?[,;\t ]*(?:\n|$)`)
	// spacesAfterQuote finds the spaces between a closing quote and the end of its cell.
	spacesAfterQuote = regexp.MustCompile(`" +([,;\t|\n])`)
)

// readCSV splits a file into cells with the delimiter that reveals the most of the table's headers.
func readCSV(name string, data []byte, s *schema) (*sheet, error) {
	if bytes.HasPrefix(data, []byte(zipSignature)) || bytes.HasPrefix(data, []byte(oldExcelSignature)) {
		return nil, errors.New("the file is a workbook and not text: save it as .xlsx, or as CSV UTF-8")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf(`%w (in Excel, choose "CSV UTF-8")`, err)
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if len(line) > maxLineBytes {
			return nil, fmt.Errorf("line %d is longer than the limit of %d MiB", number, maxLineBytes>>20)
		}
	}
	result := &sheet{name: name}
	if match := delimiterLine.FindSubmatch(text); match != nil {
		result.delimiter, text = rune(match[1][0]), text[len(match[0]):]
	} else {
		result.delimiter = chooseDelimiter(text, s)
	}
	result.rows, err = splitCSV(text, result.delimiter, maxRows+1)
	return result, err
}

func chooseDelimiter(text []byte, s *schema) rune {
	// A header of one column fits every delimiter. The tab wins then, so that commas stay in their cells.
	best, bestMatches := ',', 0
	for _, delimiter := range "\t;,|" {
		rows, _ := splitCSV(text, delimiter, headerSearchRows) // Splitting the whole file reports the error.
		if _, matches := findHeader(rows, s); matches > bestMatches {
			best, bestMatches = delimiter, matches
		}
	}
	return best
}

// splitCSV returns the first rows of text that are not empty, up to the number wanted.
//
// It does not use LazyQuotes on the whole text, because one quote that is never closed would then swallow
// the rows below it. A line that the strict reader refuses is read alone, and the reader starts again below.
func splitCSV(text []byte, delimiter rune, wanted int) ([]row, error) {
	const maxBadLines = 1000 // Each may have been searched to the end of the file for its closing quote.
	var rows []row
	var number, cells, badLines, offset int
	buffer := bufio.NewReader(nil)
	reader, readerStart := newCSVReader(buffer, text, delimiter), 0
	for len(rows) < wanted && badLines < maxBadLines {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		for offset < len(text) && text[offset] == '\n' { // The reader skips empty lines, but they are rows.
			offset++
			number++
		}
		number++
		r := row{number: number}
		if err == nil {
			offset = readerStart + int(reader.InputOffset())
		} else {
			line, _, _ := bytes.Cut(text[offset:], []byte("\n"))
			offset = min(offset+len(line)+1, len(text))
			record, r.badQuotes = splitLooseLine(buffer, line, delimiter)
			var where *csv.ParseError
			if r.badQuotes || errors.As(err, &where) && where.Line > where.StartLine {
				record, r.badQuotes = []string{string(line)}, true
				badLines++
			}
			reader, readerStart = newCSVReader(buffer, text[offset:], delimiter), offset
		}
		if !slices.ContainsFunc(record, func(text string) bool { return trim(text) != "" }) {
			continue
		}
		cells += len(record)
		switch {
		case number > maxRows:
			return rows, errTooManyRows
		case len(record) > maxColumns:
			return rows, errTooManyColumns
		case cells > maxCells:
			return rows, errTooManyCells
		}
		r.cells = make([]cell, len(record))
		for i, text := range record {
			r.cells[i] = csvCell(text)
		}
		rows = append(rows, r)
	}
	if badLines == maxBadLines {
		return rows, errors.New("too many lines have a quote that is not closed: save the file from a spreadsheet as CSV")
	}
	return rows, nil
}

func newCSVReader(buffer *bufio.Reader, text []byte, delimiter rune) *csv.Reader {
	buffer.Reset(bytes.NewReader(text))
	reader := csv.NewReader(buffer)
	reader.Comma = delimiter
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	reader.TrimLeadingSpace = delimiter != '\t' // With tabs, this option would drop empty cells.
	return reader
}

// splitLooseLine splits a line whose quotes are as a person types them, as in: 9" nail,"a, b" ,3.
func splitLooseLine(buffer *bufio.Reader, line []byte, delimiter rune) (record []string, badQuotes bool) {
	line = spacesAfterQuote.ReplaceAll(slices.Concat(line, []byte("\n")), []byte(`"$1`))
	reader := newCSVReader(buffer, line, delimiter)
	reader.LazyQuotes = true
	record, err := reader.Read()
	if err != nil {
		return nil, true
	}
	// A quote that was not closed has taken in the end of the line, or has run on to another cell's quotes.
	return record, slices.ContainsFunc(record, func(text string) bool {
		return strings.HasSuffix(text, "\n") || strings.Contains(text, `"`) && strings.ContainsRune(text, delimiter) && !bytes.Contains(line, []byte(`""`))
	})
}

func csvCell(text string) cell {
	text = trim(text)
	// Exporters write ="007" to stop a spreadsheet from turning text into a number.
	if len(text) >= 3 && strings.HasPrefix(text, `="`) && strings.HasSuffix(text, `"`) && strings.Count(text, `"`) == 2 {
		return cell{text: trim(text[2 : len(text)-1]), kind: textCell}
	}
	return cell{text: text}
}
