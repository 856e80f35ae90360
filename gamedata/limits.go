package gamedata

import "fmt"

const (
	// maxFileBytes limits one file as it is stored.
	maxFileBytes = 128 << 20
	// maxUnzippedBytes limits the parts of one workbook together.
	maxUnzippedBytes = 512 << 20
	// maxLineBytes limits one line of a CSV file, because a line is split whole before its cells are counted.
	maxLineBytes = 4 << 20
	// maxRows is the number of rows in an Excel sheet.
	maxRows = 1 << 20
	// maxColumns is the number of columns in an Excel sheet.
	maxColumns = 1 << 14
	// maxCells limits one table. Each row counts up to its last cell.
	maxCells = 20_000_000
	// headerSearchRows is how many rows that are not empty are searched for the header.
	headerSearchRows = 100
	// maxShownProblems is how many problems an error lists before it only counts them.
	maxShownProblems = 20
)

var (
	errFileTooLarge     = fmt.Errorf("the file is larger than the limit of %d MiB", maxFileBytes>>20)
	errWorkbookTooLarge = fmt.Errorf("unzipped, the workbook is larger than the limit of %d MiB", maxUnzippedBytes>>20)
	errTooManyRows      = fmt.Errorf("the table has more than the limit of %d rows", maxRows)
	errTooManyColumns   = fmt.Errorf("the table has more than the limit of %d columns", maxColumns)
	errTooManyCells     = fmt.Errorf("the table has more than the limit of %d cells", maxCells)
)
