package gamedata

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// loadedTable is one table on its way from a sheet to the game's struct.
type loadedTable struct {
	schema *schema
	sheet  *sheet
	report *problems

	above   []row
	header  row
	body    []row
	columns []column // One for each field.
	fieldAt []*field // The field of each cell of the header, or nil.

	data       []row         // The rows that hold data.
	values     reflect.Value // A slice with one struct for each of them.
	keys       map[any]int   // The index of the row that has each key, by the key's identity.
	references []reference
	incomplete bool // A row or its key could not be read, so a key that is not in keys may still exist.
}

// loadTable reads the rows of a sheet. It returns nil if the header is wrong.
func loadTable(s *schema, from *sheet, report *problems) *loadedTable {
	t := &loadedTable{schema: s, sheet: from, report: report}
	if !t.readHeader() {
		return nil
	}
	t.data = t.dataRows()
	learnNotation(t.columns, t.data, from.delimiter)
	t.checkAboveHeader()
	t.values = reflect.MakeSlice(reflect.SliceOf(s.rowType), len(t.data), len(t.data))
	if s.key != nil {
		t.keys = make(map[any]int, len(t.data))
	}
	errs := make([]error, len(t.columns))
	for i := range t.data {
		t.loadRow(i, errs)
	}
	return t
}

// loadRow fills one struct. It uses errs as room for the error of each column.
func (t *loadedTable) loadRow(i int, errs []error) {
	r, into := t.data[i], t.values.Index(i)
	failed, lacksCell := false, false
	for j := range t.columns {
		c := &t.columns[j]
		errs[j] = c.set(into.FieldByIndex(c.index), r.at(c.position), c.notation)
		failed = failed || errs[j] != nil
		lacksCell = lacksCell || errors.Is(errs[j], errEmptyCell) || errors.Is(errs[j], errCoveredCell)
	}
	if problem := cmp.Or(t.footer(t.data, i, failed), t.heading(t.data, i, failed)); problem != "" {
		t.report.addf("%s: %s", t.sheet.rowName(r.number), problem)
		return
	}
	first, count := r.filled()
	if i == 0 && count > 1 && t.looksLikeUnits(r, errs) {
		t.report.addf("%s: the row below the header has words in every column of numbers; if it holds units, types or descriptions, %s", t.sheet.rowName(r.number), howToComment)
	}
	isNote := lacksCell && count == 1 // One message is enough for such a row.
	for j := range t.columns {
		c := &t.columns[j]
		switch {
		case errs[j] == nil:
			if c.isKey {
				t.addKey(i, c)
			}
			if c.target != nil && !isNote && (r.at(c.position).text != "" || c.defaultText != "") {
				t.references = append(t.references, reference{row: i, column: c})
			}
		case !isNote:
			t.reportCell(i, c, errs[j])
			t.incomplete = t.incomplete || c.isKey && !errors.Is(errs[j], errEmptyCell)
		case lacksCell && (errors.Is(errs[j], errEmptyCell) || errors.Is(errs[j], errCoveredCell)):
			t.reportCell(i, c, fmt.Errorf("%w; the row has only %s, so if it is a heading, a note or a total, %s", errs[j], quote(first), howToComment))
			lacksCell = false
		}
	}
}

func (t *loadedTable) reportCell(i int, c *column, err error) {
	where := t.sheet.rowName(t.data[i].number)
	if c.position < 0 {
		t.report.addf("%s, the default of %s: %w", where, c.header, err)
		return
	}
	t.report.addf("%s, column %s (%s): %w", where, columnLetter(c.position), strings.Join(strings.Fields(c.title), " "), err)
}

// store puts the rows in their field of the struct of tables.
func (t *loadedTable) store(into reflect.Value) {
	if keyed, ok := into.Addr().Interface().(keyedTable); ok {
		keyed.fill(t.values, t.schema.key.index)
		return
	}
	into.Set(t.values)
}

// checkRows calls the Check method of each row, if rows have one.
func (t *loadedTable) checkRows() {
	for i, r := range t.data {
		own, ok := t.values.Index(i).Addr().Interface().(checker)
		if !ok {
			return
		}
		if err := own.Check(); err != nil {
			t.report.addf("%s: %w", t.sheet.rowName(r.number), err)
		}
	}
}
