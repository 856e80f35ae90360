// Package gamedata reads the tables that designers keep in CSV files and xlsx workbooks, such as items,
// monsters and loot, into typed Go values. It checks keys, ranges and the references between tables.
//
// Describe each row with a struct, and list the tables in another:
//
//	type Item struct {
//		Name  string `data:"key"` // The key is unique and not empty.
//		Price int64  `min:"0"`
//		Note  string `data:"optional"` // The column may be missing, and its cells may be empty.
//		Kind  string `oneof:"weapon,potion" default:"potion"`
//		Pays  *int64 // A pointer is nil for an empty cell.
//		HP    int    `column:"Hit points"` // By default the header is the field's name.
//	}
//
//	type Drop struct {
//		Items  []string `ref:"items"` // Each value must be a key of the table Items.
//		Chance float64  `min:"0" max:"1"`
//	}
//
//	type Tables struct {
//		Items gamedata.Table[string, Item]
//		Loot  []Drop // A slice is a table without a key.
//	}
//
//	tables, err := gamedata.Read[Tables](os.DirFS("data"))
//	...
//	sword, found := tables.Items.Get("sword")
//
// The table Items comes from items.csv, items.tsv, items.xlsx, or a sheet named items in any workbook.
// Unexported fields, and fields tagged `data:"-"`, are left alone.
//
// # Cells
//
// A field may be a string, a bool, any integer or float, a [time.Duration], a [time.Time], a type that
// implements [encoding.TextUnmarshaler], or a named type of these. It may also be a pointer to one of them,
// or a slice, which is written in one cell as "sword; shield". A type declared as `type Wait time.Duration`
// is read as an integer, because reflection cannot tell it from one. An empty cell is an error unless
// the field is optional, has a default or is a pointer.
//
// # Files
//
// Files are read as spreadsheets save them: with commas, semicolons or tabs, with decimal points or
// decimal commas, with titles above the header, and with empty rows and columns of notes. A row that
// starts with # is a comment. Where a cell could mean two things, as 1,234 and 01/02/2024 can, and the
// rest of the file does not settle it, Read returns an error. The error has one problem on each line:
//
//	items.csv, row 7, column B (Price): "-3" is less than the minimum, 0
//
// # Checks of your own
//
// If a row's type has a method Check() error, Read calls it for each row once every cell and reference is
// right, and adds the file and the row to its error. If the struct of tables has such a method, Read calls
// it last. Either may fill unexported fields, such as an index, but must not change a key.
//
// # Goroutines
//
// Read does all its work, and calls Check and UnmarshalText, on the goroutine that called it. Any number
// of goroutines may call it at once, and may share a [Source]. The package never touches the tables again
// after it returns them, so any goroutine may read them as long as none changes them.
package gamedata
