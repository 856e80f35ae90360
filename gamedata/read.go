package gamedata

import (
	"errors"
	"io/fs"
	"reflect"
)

// checker is a row, or a struct of tables, that has rules of its own.
type checker interface{ Check() error }

// Read fills a new T, which is a struct of tables, from files and the folders in it.
//
// If the files are wrong, the error lists the first 20 problems, one on each line, and counts the rest.
// If T itself is wrong, the error names the field. An error from a Check method is wrapped, so that
// [errors.Is] finds it.
func Read[T any](files fs.FS) (*T, error) {
	schemas, err := describeTables(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	if files == nil {
		return nil, errors.New("there are no files to read the tables from")
	}
	report := new(problems)
	sheets := findSheets(files, schemas, report)
	loaded := make(map[*schema]*loadedTable, len(schemas))
	for _, s := range schemas {
		if sheets[s] != nil {
			loaded[s] = loadTable(s, sheets[s], report)
		}
	}
	for _, s := range schemas {
		if loaded[s] != nil {
			loaded[s].resolveReferences(loaded)
		}
	}
	if report.count > 0 {
		return nil, report
	}

	tables := new(T)
	for _, s := range schemas {
		loaded[s].store(reflect.ValueOf(tables).Elem().Field(s.index))
		loaded[s].checkRows()
	}
	if report.count > 0 {
		return nil, report
	}
	if own, ok := any(tables).(checker); ok {
		if err := own.Check(); err != nil {
			return nil, err
		}
	}
	return tables, nil
}
