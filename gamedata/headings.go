package gamedata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file finds headings and footers, which may pass for rows of data.

var (
	// decorated is text such as "Weapons:", "[Weapons]" or "--- Weapons ---".
	decorated  = regexp.MustCompile(`:$|^\[.*\]$|^([-=*_~>/─—]{2}|[-=*—] )`)
	totalWords = wordSet(`total totals subtotal grandtotal sum average summe gesamt gesamtsumme gesamtergebnis ergebnis
		totale totaal somme suma soma итого всего 合计 合計 총계 합계`)
)

// footer describes rows[i] if it looks like a total or a note rather than data, and returns nothing otherwise.
// Failed says whether its cells were wrong. A row with right cells is a footer only at the table's end.
func (t *loadedTable) footer(rows []row, i int, failed bool) string {
	isLast := i == len(rows)-1 && i > 0
	if !failed && !isLast {
		return ""
	}
	first, count := rows[i].filled()
	if totalWords[strings.TrimSuffix(foldName(first), ":")] && (failed || t.hasNumber(rows[i])) {
		advice := howToComment
		if !failed {
			advice += "; if it is data, move it up from the last row"
		}
		return fmt.Sprintf("%s looks like a row of totals: %s", quote(first), advice)
	}
	isSparse := func(r row) bool { _, count := r.filled(); return count == 1 }
	if count == 1 && len(t.columns) > 1 && !failed && rows[i].number > rows[i-1].number+1 &&
		strings.Contains(first, " ") && i > 1 && rows[i-1].number == rows[i-2].number+1 && !slices.ContainsFunc(rows[:i], isSparse) {
		return fmt.Sprintf("%s stands alone below the table, like a footer: %s; if it is data, remove the empty row above it", quote(first), howToComment)
	}
	return ""
}

// heading describes rows[i] if it looks like the heading of a section, and returns nothing otherwise. That is a
// single cell above rows that have more, if it is set apart in some way. Failed says whether its cells were wrong.
func (t *loadedTable) heading(rows []row, i int, failed bool) string {
	text, count := rows[i].filled()
	if count > 1 || i == len(rows)-1 || len(t.columns) == 1 {
		return ""
	}
	const near = 20
	below := rows[i+1 : min(i+1+near, len(rows))]
	full := slices.IndexFunc(below, func(r row) bool { _, count := r.filled(); return count > 1 })
	_, aboveIsFilled := slices.BinarySearchFunc(t.body, rows[i].number-1, func(r row, number int) int { return r.number - number })
	if full == 0 && below[0].number == rows[i].number+1 && !aboveIsFilled && rows[i].number > t.header.number+1 {
		return fmt.Sprintf("%s stands alone below an empty row, like a heading: %s; if it is data, remove the empty row above it", quote(text), howToComment)
	}
	if how := t.setApart(rows[i], below[max(full, 0)]); how != "" && !failed {
		return fmt.Sprintf("%s stands alone and %s, like a heading: %s; if it is data, fill in another cell of its row", quote(text), how, howToComment)
	}
	return ""
}

// setApart says how the only cell of a row differs from the cell in a row below it. It returns nothing if they are alike.
func (t *loadedTable) setApart(r, next row) string {
	column := slices.IndexFunc(r.cells, func(c cell) bool { return c.text != "" })
	own, below := r.at(column), next.at(column)
	inCapitals := func(text string) bool {
		return len(text) > 3 && !strings.ContainsAny(text, "0123456789") && text == strings.ToUpper(text) && text != strings.ToLower(text)
	}
	isGroup := func(name string) bool {
		return name != "" && slices.Contains([]string{name + "s", name + "es", strings.TrimSuffix(name, "y") + "ies"}, foldName(own.text))
	}
	switch {
	case own.isBold && !below.isBold:
		return "is bold"
	case decorated.MatchString(own.text) && !decorated.MatchString(below.text):
		return "has marks around it"
	case inCapitals(own.text) && below.text != strings.ToUpper(below.text):
		return "is in capitals"
	case slices.ContainsFunc(next.cells, func(c cell) bool { return c != below && isGroup(foldName(c.text)) }):
		return "names the kind of the row below"
	}
	return ""
}
