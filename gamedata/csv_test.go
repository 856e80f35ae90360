package gamedata_test

import (
	"strings"
	"testing"
)

func TestEveryFormOfCSVGivesTheSameRows(t *testing.T) {
	const sword, elixir = "Sword,1200,2.5,weapon,\n", "Élixir,5,0.125,,\"red, hot\"\n"
	for name, text := range map[string]string{
		"German":             "\uFEFFName;Price;Unit weight;Kind;Note\r\nSword;1.200;2,5;Weapon;\r\nÉlixir;5;0,125;;red, hot\r\n",
		"tabs":               "Name\tPrice\tUnit weight\tKind\tNote\nSword\t1\u202F200\t2,5\tweapon\nÉlixir\t5\t0,125\t\tred, hot",
		"sep line":           "sep=;\nName;Price;Unit weight;Kind;Note\nSword;1'200;2.5;weapon;\nÉlixir;5;0.125;;red, hot\n",
		"titles":             "Items; all, of them\n\"Best\" items\n\"unclosed\nName\n\n,,,\n# Name, Price\n" + itemsCSV,
		"header spelling":    "note, KIND ,unit_weight,Why,price,NAME,,\n,weapon,2.5,x,1200,Sword,,todo\n\"red, hot\",,0.125,,5,Élixir,,\n",
		"empty and comment":  itemsHeader + "\n,,,,\n" + sword + "# Axe,1,1,,\n#typed in haste, by hand\n# a \"note, \"open\n  \n" + elixir + ",,,,\n",
		"repeated header":    itemsHeader + sword + strings.ToUpper(itemsHeader) + elixir,
		"spaces":             itemsHeader + " Sword\u00A0, \"1,200\" , 2.5 ,weapon\nÉlixir,5,0.125, , \"red, hot\" \n",
		"trailing commas":    itemsHeader + "Sword,1200,2.5,weapon,,\nÉlixir,5,0.125,,\"red, hot\",\n",
		"empty first column": ",Name,Price,Unit weight,Kind,Note\n," + sword + "only a note,,,,,\n," + elixir,
	} {
		t.Run(name, func(t *testing.T) {
			wantEqual(t, read[itemTables](t, folder("items.csv", text)).Items.Rows(), wantItems)
		})
	}
}

func TestQuotesAsPeopleTypeThem(t *testing.T) {
	tables := read[itemTables](t, folder("items.csv", itemsHeader+"9\" nail,1,1,,\"a, b\"\nTotal eclipse,1,1,,\"a\r\nb \"\"c\"\"\"\n"))
	wantEqual(t, tables.Items.Rows(), []Item{{`9" nail`, 1, 1, "potion", "a, b"}, {"Total eclipse", 1, 1, "potion", "a\nb \"c\""}})
}

func TestWrongShapesAreRefusedWithTheirCause(t *testing.T) {
	const short = "Name,Price,Unit weight,Note\n"
	for _, test := range []struct{ text, want string }{
		{itemsHeader + strings.Repeat(",", 5<<20), "line 2 is longer than the limit"},
		{itemsHeader + ",gold,kg,,\nAxe,1,1,,\n", "row 2: the row below the header has words in every column of numbers"},
		{"", "items.csv: it is empty"},
		{"Sword,1,1\n", "there is no header row with the columns Name, Price"},
		{"Title\nName,Prise,Unit weight\n", `row 2: the column "Price" is missing; the nearest header is "Prise", in column B`},
		{"Name,Price,Unit weight,Notes\n", `column D: the header "Notes" would be ignored`},
		{"Name,Price,Unit weight,price\n", "columns B and D both have the header"},
		{"Basics,,,Kind\nName,Price,Unit weight,\nAxe,1,1,weapon\n", `row 1, column D: the header "Kind" is above the other headers`},
		{short + "Axe,1,2,5,sharp\n", `row 2: the row has too many cells, and "2,5" in column C`},
		{short + "Axe,1,2,5,\n", `"2,5" in column C`},
		{short + "Axe,1,2,5\nBow,1,2\n", `"2,5" in column C`},
		{"Name,Price,Unit weight,\nAxe,1,2,5\n", `"2,5" in column C`},
		{short + "Axe,1,2.5,big, sharp\n", "the row has 5 cells, but the header has 4"},
		{short + "Axe,1,2,\"open\nBow,1,2,\n", "row 2: a cell's quotes do not match"},
		{short + "Axe,1,2,\"open\nBow,1,2,\"closed\"\n", "row 2: a cell's quotes do not match"},
		{short + "\"Axe,1,2,\nBow\",1,2,\n", "has a line break"},
		{itemsCSV + "Total,1205,2.625,,\n", `row 4: "Total" looks like a row of totals`},
		{itemsCSV + "\nExported on Monday\n", `row 5, column B (Price): the cell is empty, but needs a value; the row has only "Exported on Monday"`},
		{itemsCSV + "Price,Name,Unit weight\n", "row 4: this is a second header"},
		{"Axe,1,1,,\n" + itemsCSV, "row 1: this looks like data, but is above the header"},
		{itemsCSV + "#REF!,1,1,,\n", "row 4, column A (Name): the cell holds the spreadsheet error #REF!"},
		{itemsCSV + "#ff0000,1,1,,\n", "may be a value or the start of a comment"},
		{itemsCSV + "e\u0301lixir,1,1,,\n", "is already in row 3"},
		{"sep=,\n\n" + short + "9\" nail,1,1,\n\n\nAxe,x,1,\n", "row 6, column B (Price)"},
		{itemsHeader + "\xC9lixir,1,1,,\n", "items.csv: line 2 is not UTF-8"},
		{itemsHeader + strings.Repeat("\n", 1<<20) + "Axe,1,1,,\n", "more than the limit of 1048576 rows"},
		{itemsHeader + "a" + strings.Repeat(",", 1<<14), "more than the limit of 16384 columns"},
	} {
		wantRefusal[itemTables](t, folder("items.csv", test.text), test.want)
	}
}
