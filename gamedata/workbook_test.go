package gamedata_test

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workbook returns an xlsx file after edit has filled it. It starts with one sheet, Sheet1.
func workbook(t testing.TB, edit func(*excelize.File)) string {
	t.Helper()
	file := excelize.NewFile()
	defer file.Close()
	edit(file)
	saved, err := file.WriteToBuffer()
	must(t, err)
	return saved.String()
}

func putRows(t testing.TB, file *excelize.File, sheet string, rows ...[]any) {
	t.Helper()
	_, err := file.NewSheet(sheet)
	must(t, err)
	for i, row := range rows {
		name, _ := excelize.CoordinatesToCellName(1, i+1)
		must(t, file.SetSheetRow(sheet, name, &row))
	}
}

func putItems(t *testing.T, file *excelize.File, sheet string) {
	putRows(t, file, sheet, []any{"All items"}, nil, []any{"name", "price", "unit weight", "kind", "note"},
		[]any{"Sword", "1 200", 2.5, "weapon"}, nil, []any{"Élixir", 5, 0.125, nil, "red, hot"})
	must(t, file.MergeCell(sheet, "A1", "E1"))
	must(t, file.SetRowVisible(sheet, 4, false))
}

func TestSheetsAreFoundByTheirNameOrTheirFile(t *testing.T) {
	named := workbook(t, func(f *excelize.File) { putItems(t, f, "ITEMS") })
	unnamed := workbook(t, func(f *excelize.File) {
		putRows(t, f, "Read me", []any{"Ask before changing prices."})
		putItems(t, f, "Tabelle2")
	})
	for name, content := range map[string]string{"game.xlsx": named, "items.xlsx": named, "Items.xlsx": unnamed} {
		wantEqual(t, read[itemTables](t, folder(name, content)).Items.Rows(), wantItems)
	}
	wantRefusal[itemTables](t, folder("game.xlsx", named, "items.csv", itemsCSV), `game.xlsx, sheet "ITEMS" and items.csv`)
	two := workbook(t, func(f *excelize.File) { putItems(t, f, "Old"); putItems(t, f, "New") })
	wantRefusal[itemTables](t, folder("items.xlsx", two), `sheet "Old" and items.xlsx, sheet "New"`)
}

func TestMergedCells(t *testing.T) {
	merged := func(from, to string) string {
		return workbook(t, func(f *excelize.File) {
			putRows(t, f, "Sheet1", []any{"Name", "Price", "Unit weight", "Kind"}, []any{"Axe", 1, 2, "weapon"}, []any{"Bow", 3, 4})
			must(t, f.MergeCell("Sheet1", from, to))
		})
	}
	wantEqual(t, read[itemTables](t, folder("items.xlsx", merged("D2", "D4"))).Items.Rows(), []Item{{"Axe", 1, 2, "weapon", ""}, {"Bow", 3, 4, "weapon", ""}})
	wantRefusal[itemTables](t, folder("items.xlsx", merged("B3", "C3")), `items.xlsx, sheet "Sheet1", row 3, column C (Unit weight): the cell is merged`)
}

func TestABoldHeadingIsNoRow(t *testing.T) {
	type item struct {
		Name  string
		Price int `data:"optional"`
	}
	boldIn := func(from, to string) string {
		return workbook(t, func(f *excelize.File) {
			putRows(t, f, "Sheet1", []any{"Name", "Price"}, []any{"Melee"}, []any{"Axe", 1})
			style, err := f.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
			must(t, err)
			must(t, f.SetCellStyle("Sheet1", from, to, style))
		})
	}
	wantRefusal[rowsOf[item]](t, folder("rows.xlsx", boldIn("A1", "A2")), `row 2: "Melee" stands alone and is bold`)
	wantEqual(t, read[rowsOf[item]](t, folder("rows.xlsx", boldIn("A1", "A3"))).Rows, []item{{"Melee", 0}, {"Axe", 1}})
}

// oneCell returns a workbook with the header V above one cell, which is given as XML. Style 1 has the format.
func oneCell(t *testing.T, cell, format string, date1904 bool) string {
	saved := workbook(t, func(f *excelize.File) {
		_, err := f.NewStyle(&excelize.Style{CustomNumFmt: &format})
		must(t, err)
		must(t, f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904}))
	})
	archive, err := zip.NewReader(strings.NewReader(saved), int64(len(saved)))
	must(t, err)
	var result bytes.Buffer
	out := zip.NewWriter(&result)
	for _, part := range archive.File {
		if part.Name != "xl/worksheets/sheet1.xml" {
			must(t, out.Copy(part))
			continue
		}
		sheet, err := out.Create(part.Name)
		must(t, err)
		_, err = io.WriteString(sheet, `<worksheet><sheetData><row><c t="inlineStr"><is><t>V</t></is></c></row><row>`+cell+`</row></sheetData></worksheet>`)
		must(t, err)
	}
	must(t, out.Close())
	return result.String()
}

func stored[V any](t *testing.T, value, format, want string) {
	t.Helper()
	wantValues[V](t, "rows.xlsx", oneCell(t, `<c s="1"><v>`+value+`</v></c>`, format, false), want)
}

func TestStoredNumbers(t *testing.T) {
	stored[float64](t, "0.125", "0.00", "0.125")
	stored[float64](t, "1.234", `[Red]0.0 "days"`, "1.234")
	stored[float64](t, "0.30000000000000004", "General", "0.3")
	stored[float64](t, "0.33333333333333331", "General", "0.3333333333333333")
	stored[float64](t, "0.05", "0%", "0.05")
	stored[float64](t, "45413", "d-mmm", "!turned the cell into the date or time 2024-05-01")
	stored[int](t, "2.9999999999999996", "0", "3")
	stored[int](t, "2.5", "0", "!not a whole number")
	stored[int](t, "1", "0%", "!percentage")
	stored[int64](t, "1.23456789012E+11", "0.00E+00", "123456789012")
	stored[int64](t, "1.23456789012345E+18", "0", "!a spreadsheet has dropped")
	stored[string](t, "1001", "#,##0.00", "1001")
	stored[string](t, "0.07", "0%", "7%")
	stored[string](t, "7", "000", "!shows zeros in front")
	stored[string](t, "45323", "yyyy-mm-dd", "2024-02-01")
	stored[string](t, "45297", "d-mmm", "!turned the cell into the date or time 2024-01-06")
	stored[string](t, "0.0625", "h:mm", "!turned the cell into the date or time 1:30:00")
	stored[time.Duration](t, "0.0625", "h:mm", "!shows no seconds")
	wantValues[int](t, "rows.xlsx", oneCell(t, `<c t="inlineStr"><is><t>1.000</t></is></c>`, "General", false), "1000")
	stored[[]int](t, "100200", "#,##0", "!typed as a list")
	stored[time.Duration](t, "1.5", "[h]:mm:ss", "36h0m0s")
	stored[time.Duration](t, "1.0416666666666667E-3", "mm:ss", "1m30s")
	stored[time.Time](t, "45323.75", "m/d/yy h:mm", "2024-02-01 18:00:00 +0000 UTC")
	stored[time.Time](t, "45323", "General", "!not a date")
	wantValues[time.Time](t, "rows.xlsx", oneCell(t, `<c s="1"><v>43861</v></c>`, "yyyy-mm-dd", true), "2024-02-01 00:00:00 +0000 UTC")
}

func TestFormulasAndOtherCells(t *testing.T) {
	for cell, want := range map[string]string{
		`<c><f>1+1</f><v>2</v></c>`:       "2",
		`<c t="str"><f>""</f><v></v></c>`: "",
		`<c><f>1+1</f></c>`:               "!row 2, column A (V): the formula has no saved result",
		`<c><f>1+1</f><v/></c>`:           "!no saved result",
		`<c t="str"><f>1+1</f></c>`:       "!no saved result",
		`<c t="e"><v>#DIV/0!</v></c>`:     "!spreadsheet error #DIV/0!",
		`<c t="b"><v>1</v></c>`:           "TRUE",
		`<c t="s"><v>99</v></c>`:          "!the workbook is damaged",
		`<c><v>1</c>`:                     "!the workbook is damaged",
		`<c t="inlineStr"><is><r><t>a_x000D_&#10;</t></r><r><t>b</t></r><rPh><t>c</t></rPh></is></c>`: "a\nb",
	} {
		wantValues[string](t, "rows.xlsx", oneCell(t, cell, "General", false), want)
	}
}

func TestLargeWorkbookIsRefusedBeforeItIsUnzipped(t *testing.T) {
	var saved bytes.Buffer
	out := zip.NewWriter(&saved)
	_, err := out.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", Method: zip.Deflate, UncompressedSize64: 1 << 30})
	must(t, err)
	must(t, out.Close())
	wantRefusal[itemTables](t, folder("items.xlsx", saved.String()), "larger than the limit of 512 MiB")
}

func TestBuiltInFormats(t *testing.T) {
	type event struct {
		Day   time.Time
		Wait  time.Duration
		Label string
	}
	saved := workbook(t, func(f *excelize.File) {
		putRows(t, f, "Sheet1", []any{"Day", "Wait", "Label"}, []any{45323, 1.5, 0.05})
		for cell, format := range map[string]int{"A2": 14, "B2": 46, "C2": 9} {
			style, err := f.NewStyle(&excelize.Style{NumFmt: format})
			must(t, err)
			must(t, f.SetCellStyle("Sheet1", cell, cell, style))
		}
	})
	wantEqual(t, read[rowsOf[event]](t, folder("rows.xlsx", saved)).Rows, []event{{time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC), 36 * time.Hour, "5%"}})
}

func TestZeroInPlaceOfAResultIsRefused(t *testing.T) {
	file, err := excelize.OpenReader(strings.NewReader(oneCell(t, `<c r="A2"><f>1+1</f><v>0</v></c>`, "General", false)))
	must(t, err)
	defer file.Close()
	must(t, file.SetCalcProps(&excelize.CalcPropsOptions{FullCalcOnLoad: new(true)}))
	saved, err := file.WriteToBuffer()
	must(t, err)
	wantValues[int](t, "rows.xlsx", saved.String(), "!no saved result")
}
