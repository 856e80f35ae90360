package gamedata

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"
)

const (
	zipSignature      = "PK\x03\x04"
	oldExcelSignature = "\xD0\xCF\x11\xE0"
)

// workbook is an open xlsx file. It is held in memory and has no temporary files.
type workbook struct {
	name     string
	file     *excelize.File
	sheets   []string          // The names of the worksheets, in order.
	parts    map[string][]byte // The XML of each worksheet, by its name.
	formats  map[int]cellFormat
	date1904 bool
	// staleZeros is set if the workbook asks to be calculated when it is opened. A program that writes
	// formulas without calculating them does so, and stores 0 as each result.
	staleZeros bool
}

func openWorkbook(name string, data []byte) (*workbook, error) {
	if bytes.HasPrefix(data, []byte(oldExcelSignature)) {
		return nil, errors.New("the workbook has a password or is in the old .xls format: save it as .xlsx without a password")
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, errors.New("the file is not an xlsx workbook, or is cut short: open it in a spreadsheet and save it as .xlsx")
	}
	// Excelize has the same limit, but unzips parts until it reaches it.
	var unzipped uint64
	for _, part := range archive.File {
		unzipped += min(part.UncompressedSize64, maxUnzippedBytes+1)
	}
	if unzipped > maxUnzippedBytes {
		return nil, errWorkbookTooLarge
	}
	// Excelize writes a part to a temporary file only if it is larger than UnzipXMLSizeLimit.
	file, err := excelize.OpenReader(bytes.NewReader(data),
		excelize.Options{UnzipSizeLimit: maxUnzippedBytes, UnzipXMLSizeLimit: maxUnzippedBytes})
	if err != nil {
		return nil, damaged(err)
	}
	w := &workbook{name: name, file: file, parts: map[string][]byte{}, formats: map[int]cellFormat{}}
	for _, part := range archive.File {
		// Excelize ignores errors while it unzips.
		if content := w.part(part.Name); content != nil && crc32.ChecksumIEEE(content) != part.CRC32 {
			return nil, damaged(zip.ErrChecksum)
		}
	}
	if err := w.findWorksheets(); err != nil {
		return nil, damaged(err)
	}
	if properties := file.WorkBook.WorkbookPr; properties != nil {
		w.date1904 = properties.Date1904
	}
	if calculation := file.WorkBook.CalcPr; calculation != nil {
		w.staleZeros = calculation.FullCalcOnLoad != nil && *calculation.FullCalcOnLoad
	}
	return w, nil
}

func damaged(cause error) error {
	return fmt.Errorf("the workbook is damaged (%w): open it in a spreadsheet and save it as .xlsx", cause)
}

func (w *workbook) part(name string) []byte {
	stored, _ := w.file.Pkg.Load(name)
	content, _ := stored.([]byte)
	return content
}

// relationship is a link from one part of a workbook to another.
type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// relationships returns the links of one type from a part, or from the file itself if from is empty.
// The result has the name of each target part by the link's id.
func (w *workbook) relationships(from, linkType string) (map[string]string, error) {
	folder, base := path.Split(from)
	var list struct{ Relationship []relationship }
	if err := xml.Unmarshal(w.part(folder+"_rels/"+base+".rels"), &list); err != nil {
		return nil, errors.New("it has no list of its parts")
	}
	targets := map[string]string{}
	for _, link := range list.Relationship {
		if path.Base(link.Type) != linkType {
			continue
		}
		target, absolute := strings.CutPrefix(strings.ReplaceAll(link.Target, `\`, "/"), "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		targets[link.ID] = target
	}
	return targets, nil
}

func (w *workbook) findWorksheets() error {
	documents, err := w.relationships("", "officeDocument")
	if err != nil {
		return err
	}
	for _, document := range documents {
		worksheets, err := w.relationships(document, "worksheet")
		if err != nil {
			return err
		}
		for _, listed := range w.file.WorkBook.Sheets.Sheet {
			if target, ok := worksheets[listed.ID]; ok {
				w.sheets = append(w.sheets, listed.Name)
				w.parts[listed.Name] = w.part(target)
			}
		}
	}
	if len(w.sheets) == 0 {
		return errors.New("it has no sheets")
	}
	return nil
}

// loadSharedStrings fills the file's SharedStrings, which excelize does when it is first asked for a row.
func (w *workbook) loadSharedStrings(sheetName string) error {
	rows, err := w.file.Rows(sheetName)
	if err != nil {
		return err
	}
	_, err = rows.Columns()
	return errors.Join(err, rows.Close())
}

// format returns what a cell's style says about the value in it.
func (w *workbook) format(styleID int) cellFormat {
	format, known := w.formats[styleID]
	if !known {
		format = cellFormat{kind: numberCell}
		if style, err := w.file.GetStyle(styleID); err == nil {
			format = formatOf(style)
			format.isBold = style.Font != nil && style.Font.Bold
		}
		w.formats[styleID] = format
	}
	return format
}
