package gamedata

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// sheetFinder looks through the files for the one sheet that each table is read from.
type sheetFinder struct {
	files   fs.FS
	schemas []*schema
	report  *problems

	sheets      map[*schema]*sheet
	sources     map[*schema][]string // The names of all that claim to be the table, even if they are unreadable.
	unused      []string             // The names of files and sheets that are no table's.
	unsupported []string             // The paths of spreadsheets in other formats.
}

// findSheets returns the sheet of each table. It reports a table that has no sheet or several, and leaves it out.
func findSheets(files fs.FS, schemas []*schema, report *problems) map[*schema]*sheet {
	f := sheetFinder{files: files, schemas: schemas, report: report, sheets: map[*schema]*sheet{}, sources: map[*schema][]string{}}
	if err := fs.WalkDir(files, ".", f.visit); err != nil {
		report.addf("the data files cannot be listed: %w", err)
		return nil
	}
	for _, s := range schemas {
		switch sources := f.sources[s]; {
		case len(sources) == 0:
			f.reportMissing(s)
		case len(sources) > 1:
			report.addf("the table %s is in more than one place, %s: remove or rename all but one", s.name, strings.Join(sources, " and "))
			delete(f.sheets, s)
		}
	}
	return f.sheets
}

// stem returns a file's name without its folder and its extension.
func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

func (f *sheetFinder) visit(name string, entry fs.DirEntry, err error) error {
	if err != nil || name == "." {
		return err
	}
	// Spreadsheets and macOS leave files such as ~$items.xlsx, .~lock.items.csv# and ._items.csv.
	base, extension := entry.Name(), strings.ToLower(path.Ext(name))
	hidden := strings.HasPrefix(base, ".") || strings.HasPrefix(base, "~") || base == "__MACOSX"
	switch {
	case hidden && entry.IsDir():
		return fs.SkipDir
	case hidden:
	case extension == ".xls", extension == ".xlsb", extension == ".ods", extension == ".fods", extension == ".numbers":
		f.unsupported = append(f.unsupported, name)
	case entry.IsDir():
	case extension == ".txt" && schemaNamed(f.schemas, stem(name)) != nil:
		f.unsupported = append(f.unsupported, name)
	case extension == ".csv", extension == ".tsv":
		f.addCSV(name)
	case extension == ".xlsx", extension == ".xlsm":
		f.addWorkbook(name)
	}
	return nil
}

func (f *sheetFinder) readFile(name string) ([]byte, error) {
	file, err := f.files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, errFileTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errFileTooLarge
	}
	return data, err
}

// add records a source of a table, with its sheet or with the reason that it could not be read.
func (f *sheetFinder) add(s *schema, name string, found *sheet, err error) {
	f.sources[s] = append(f.sources[s], name)
	if err != nil {
		f.report.addf("%s: %w", name, err)
		return
	}
	f.sheets[s] = found
}

func (f *sheetFinder) addCSV(name string) {
	s := schemaNamed(f.schemas, stem(name))
	if s == nil {
		f.unused = append(f.unused, path.Base(name))
		return
	}
	var found *sheet
	data, err := f.readFile(name)
	if err == nil {
		found, err = readCSV(name, data, s)
	}
	f.add(s, name, found, err)
}

func (f *sheetFinder) addWorkbook(name string) {
	namesake := schemaNamed(f.schemas, stem(name))
	var book *workbook
	data, err := f.readFile(name)
	if err == nil {
		book, err = openWorkbook(name, data)
	}
	if err != nil {
		if namesake != nil {
			f.sources[namesake] = append(f.sources[namesake], name)
		}
		f.report.addf("%s: %w", name, err) // Any workbook may hold a table, so none is passed over.
		return
	}
	defer book.file.Close()

	var others []string
	for _, sheetName := range book.sheets {
		s := schemaNamed(f.schemas, sheetName)
		if s == nil {
			others = append(others, sheetName)
			continue
		}
		if s == namesake {
			namesake = nil
		}
		found, err := book.readSheet(sheetName)
		f.add(s, book.sheetName(sheetName), found, err)
	}
	if namesake != nil && len(others) > 0 {
		f.addNamesake(book, namesake, others)
		return
	}
	f.unused = append(append(f.unused, path.Base(name)), others...)
}

// addNamesake finds the table in a workbook that is named for it, but has sheets with names such as Sheet1.
// Sheets that are empty or hold notes are passed over.
func (f *sheetFinder) addNamesake(book *workbook, s *schema, sheetNames []string) {
	var best *sheet
	var complete []*sheet
	bestMatches := -1
	for _, name := range sheetNames {
		found, err := book.readSheet(name)
		if err != nil {
			f.add(s, book.sheetName(name), nil, err)
			return
		}
		header, matches := findHeader(found.rows, s)
		if matches > bestMatches {
			best, bestMatches = found, matches
		}
		if matches > 0 && s.hasRequired(found.rows[header]) {
			complete = append(complete, found)
		}
	}
	if len(complete) == 0 {
		f.add(s, best.name, best, nil)
	}
	for _, found := range complete {
		f.add(s, found.name, found, nil)
	}
}

func (f *sheetFinder) reportMissing(s *schema) {
	const howToSave = "save or export it as .xlsx or as CSV UTF-8 (.csv)"
	for _, name := range f.unsupported {
		if schemaNamed(f.schemas, stem(name)) == s {
			f.report.addf("%s: %s files are not read: %s", name, path.Ext(name), howToSave)
			return
		}
	}
	name := strings.ToLower(s.name)
	advice := suggest(name, f.unused)
	for _, unused := range f.unused {
		if strings.Contains(foldName(unused), foldName(name)) || isNearMiss(foldName(stem(unused)), foldName(name)) {
			advice = fmt.Sprintf("; if %s is the table, rename it", quote(unused))
			break
		}
	}
	if advice == "" && len(f.unsupported) > 0 {
		advice = fmt.Sprintf("; if the table is in %s, %s", f.unsupported[0], howToSave)
	}
	f.report.addf("the table %s is missing: there is no %[2]s.csv, %[2]s.tsv or %[2]s.xlsx, and no workbook has a sheet named %[2]s%s", s.name, name, advice)
}
