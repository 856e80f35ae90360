package gamedata_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lamina-mmo/lamina/gamedata"
)

type Item struct {
	Name   string  `data:"key"`
	Price  int64   `min:"0"`
	Weight float64 `column:"Unit weight"`
	Kind   string  `oneof:"weapon,potion" default:"potion"`
	Note   string  `data:"optional"`
}

var errCursed = errors.New("the item is cursed")

func (i *Item) Check() error {
	if i.Note == "cursed" {
		return errCursed
	}
	return nil
}

type Drop struct {
	Items  []string `ref:"items"`
	Rare   *string  `ref:"items"`
	Chance float64  `min:"0" max:"1"`
}

type itemTables struct{ Items gamedata.Table[string, Item] }

type Tables struct {
	Loot  []Drop
	Items gamedata.Table[string, Item]
	total float64
}

var errTooLikely = errors.New("the chances add up to more than 1")

func (t *Tables) Check() error {
	for _, drop := range t.Loot {
		t.total += drop.Chance
	}
	if t.total > 1 {
		return errTooLikely
	}
	return nil
}

const (
	itemsHeader = "Name,Price,Unit weight,Kind,Note\n"
	itemsCSV    = itemsHeader + "Sword,1200,2.5,weapon,\nÉlixir,5,0.125,,\"red, hot\"\n"
	lootHeader  = "Items,Rare,Chance\n"
)

var wantItems = []Item{{"Sword", 1200, 2.5, "weapon", ""}, {"Élixir", 5, 0.125, "potion", "red, hot"}}

// folder returns files from pairs of a name and its content.
func folder(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return files
}

func read[T any](t testing.TB, files fs.FS) *T {
	t.Helper()
	tables, err := gamedata.Read[T](files)
	if err != nil {
		t.Fatal(err)
	}
	return tables
}

func wantRefusal[T any](t *testing.T, files fs.FS, want string) {
	t.Helper()
	tables, err := gamedata.Read[T](files)
	if err == nil || tables != nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %+v and the error\n%v\nwant an error with\n%s", tables, err, want)
	}
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func Example() {
	type Potion struct {
		Name   string `data:"key"`
		Weight float64
	}
	type Tables struct {
		Potions gamedata.Table[string, Potion]
	}
	files := fstest.MapFS{"potions.csv": {Data: []byte("Our potions\n\nNAME;weight\nelixir;0,25\n")}}
	tables, err := gamedata.Read[Tables](files)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(tables.Potions.Get("elixir"))
	// Output: {elixir 0.25} true
}

func TestReferencesTakeTheSpellingOfTheirKeys(t *testing.T) {
	tables := read[Tables](t, folder("data/Items.CSV", itemsCSV, "data/more/loot.tsv", "Items\tRare\tChance\nsword, E\u0301LIXIR\t\t5%\nSword\tSWORD\t0\n"))
	wantEqual(t, tables.Loot, []Drop{{[]string{"Sword", "Élixir"}, nil, 0.05}, {[]string{"Sword"}, new("Sword"), 0}})
	wantEqual(t, tables.total, 0.05)
	item, found := tables.Items.Get("Élixir")
	_, foundOther := tables.Items.Get("sword")
	wantEqual(t, []any{item, found, foundOther, tables.Items.Len()}, []any{wantItems[1], true, false, 2})
}

func TestProblemsAreListedTogether(t *testing.T) {
	_, err := gamedata.Read[Tables](folder(
		"items.csv", itemsHeader+"Sword,-1,1,wepon,\"two\nlines\"\n\nSWORD,1,,,\n",
		"loot.csv", lootHeader+"Swrod,,2\n"))
	wantEqual(t, fmt.Sprint(err), `loot.csv, row 2, column C (Chance): "2" is more than the maximum, 1
items.csv, row 2, column B (Price): "-1" is less than the minimum, 0
items.csv, row 2, column D (Kind): "wepon" is not one of: weapon, potion
items.csv, row 4, column A (Name): the key "SWORD" is already in row 2, where it is written "Sword"
items.csv, row 4, column C (Unit weight): the cell is empty, but needs a value
loot.csv, row 2, column A (Items): "Swrod" is not a key of the table Items; did you mean "Sword"?`)

	_, err = gamedata.Read[Tables](folder("items.csv", itemsCSV, "loot.csv", lootHeader+strings.Repeat("axe,,0\n", 50)))
	wantEqual(t, strings.Split(err.Error(), "\n")[20:], []string{"and 30 more, 50 problems in all"})
}

func TestWhatWouldBeLostOrInventedIsRefused(t *testing.T) {
	type item struct {
		Name  string `data:"key"`
		Price int    `data:"optional"`
		HP    int    `data:"optional"`
	}
	for text, want := range map[string]string{
		"Name,Price in gold\naxe,1\n":                                `looks like the absent column "Price"`,
		"Name,BuyPrice\naxe,1\n":                                     `looks like the absent column "Price"`,
		"Name,Max HP\naxe,1\n":                                       `looks like the absent column "HP"`,
		"Note,Name,Price\n# too dear?,axe,1\n":                       "may be a note on a row of data",
		"Name,Price\npotion,1\n\nWeapons,\naxe,1\n":                  "like a heading",
		"Name,Price\npotion,1\n--- Weapons ---\naxe,1\n":             "has marks around it",
		"Name,Price\npotion,1\n\n--- Weapons ---\n\nstick,\naxe,1\n": "has marks around it",
		"Name,Price\npotion,1\nWEAPONS\nName,Price\naxe,1\n":         "is in capitals",
		"Name,Price\n\nWeapons\naxe,1\n":                             "below an empty row",
		"Name,Price\n#general chat,1O\n":                             "may be a value or the start of a comment",
		"Name,Price\nWEAPONS,\naxe,1\n":                              "is in capitals",
		"Name,Kind\nWeapons,\naxe,weapon\n":                          "names the kind of the row below",
		"Name,Price\n#general,1\n":                                   "may be a value or the start of a comment",
		"Name,Price\n#general,lots\n":                                "may be a value or the start of a comment",
		"Name\n#general\n":                                           "may be a value or the start of a comment",
	} {
		wantRefusal[rowsOf[item]](t, folder("rows.csv", text), want)
	}
	got := read[rowsOf[item]](t, folder("rows.csv", "```csv\nNote,Name,Price,Priceless,Graph points\n#,axe,1\n# units,text,gold\n,bow,2\n# Weapons\n,stick,\n,mace,3\n```\n"))
	wantEqual(t, got.Rows, []item{{"bow", 2, 0}, {"stick", 0, 0}, {"mace", 3, 0}})
	wantEqual(t, read[rowsOf[item]](t, folder("rows.csv", "Note,Name\n,#general\n")).Rows, []item{{Name: "#general"}})
	read[rowsOf[item]](t, folder("rows.csv", "Name,Caprices\naxe,1\n"))
}

func TestErrorsOfCheckMethodsAreKept(t *testing.T) {
	_, err := gamedata.Read[itemTables](folder("items.csv", itemsCSV+"Ring,1,1,,cursed\n"))
	if !errors.Is(err, errCursed) || err.Error() != "items.csv, row 4: the item is cursed" {
		t.Errorf("a row's Check gave %v", err)
	}
	_, err = gamedata.Read[Tables](folder("items.csv", itemsCSV, "loot.csv", lootHeader+"Sword,,1\nSword,,1\n"))
	if !errors.Is(err, errTooLikely) {
		t.Errorf("the tables' Check gave %v", err)
	}
}

func TestSourceReadsOtherFiles(t *testing.T) {
	source := gamedata.From[itemTables](folder("items.csv", itemsHeader+"Axe,1,2,,\n"))
	tables, err := source.Read(source.Files())
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(*tables.(*itemTables))
	wantEqual(t, string(encoded), `{"Items":[{"Name":"Axe","Price":1,"Weight":2,"Kind":"potion","Note":""}]}`)
	if tables, err := source.Read(folder()); tables != nil || err == nil {
		t.Errorf("no files gave %v, %v", tables, err)
	}
}

func TestEachTableHasOneSource(t *testing.T) {
	read[itemTables](t, folder("items.csv", itemsCSV, "~$items.xlsx", "x", "._items.csv", "x", ".~lock.items.csv#", "x",
		"__MACOSX/items.csv", "x", ".git/items.csv", "x", "items.ods", "x", "notes.csv", "\xff"))
	for want, files := range map[string]fs.FS{
		"more than one place, items.csv and old/items.tsv": folder("items.csv", itemsCSV, "old/items.tsv", itemsCSV),
		"items.xls: .xls files are not read: save":         folder("items.xls", "x"),
		"items.numbers: .numbers files are not read":       folder("items.numbers/Index.zip", "x"),
		"if the table is in game.ods, save":                folder("game.ods", "x"),
		`if "Game - Items.csv" is the table, rename it`:    folder("Game - Items.csv", itemsCSV),
		"items.xlsx: the file is not an xlsx workbook":     folder("items.xlsx", itemsCSV),
		"items.xlsx: the workbook has a password":          folder("items.xlsx", "\xD0\xCF\x11\xE0"),
	} {
		wantRefusal[itemTables](t, files, want)
	}
}

type rowsOf[R any] struct{ Rows []R }

func TestMistakesInTheStructNameTheField(t *testing.T) {
	type unsupported struct{ Stats map[string]int }
	type noTable struct {
		Item string `ref:"rovs"`
	}
	type otherKey struct {
		ID   int    `data:"key"`
		Next string `ref:"rows"`
	}
	type badDefault struct {
		Level int `min:"1" default:"0"`
	}
	type badOption struct {
		Level int `data:"optinal"`
	}
	type badBound struct {
		Name string `min:"1"`
	}
	wantRefusal[rowsOf[unsupported]](t, folder(), "field unsupported.Stats: a cell cannot hold the type map[string]int")
	wantRefusal[rowsOf[noTable]](t, folder(), `field noTable.Item: it refers to "rovs", but there is no such table; did you mean "Rows"?`)
	wantRefusal[rowsOf[otherKey]](t, folder(), "field otherKey.Next: it holds the type string, but the key of Rows has the type int")
	wantRefusal[rowsOf[badDefault]](t, folder(), "field badDefault.Level: the default tag is wrong")
	wantRefusal[rowsOf[badOption]](t, folder(), `field badOption.Level: the data tag has the unknown option "optinal"`)
	wantRefusal[rowsOf[badBound]](t, folder(), "field badBound.Name: the min tag is for numbers")
	wantRefusal[struct{ Items gamedata.Table[int, Item] }](t, folder(), "field Item.Name: the key has the type string")
	wantRefusal[struct{ Loot gamedata.Table[int, Drop] }](t, folder(), `needs a field tagged data:"key"`)
	wantRefusal[struct{ Items *gamedata.Table[string, Item] }](t, folder(), "table Items: the type")
	wantRefusal[int](t, folder(), "must be a struct")
}

func TestEmbeddedStructsAddTheirColumns(t *testing.T) {
	type identified struct {
		ID uint16 `data:"key"`
	}
	type monster struct {
		identified
		Evolves uint16 `ref:"monsters" data:"optional"`
		Cached  func() `data:"-"`
	}
	tables := read[struct {
		Monsters gamedata.Table[uint16, monster]
	}](t, folder("monsters.csv", "id,evolves\n1,2\n2,\n"))
	wantEqual(t, tables.Monsters.Rows(), []monster{{identified{1}, 2, nil}, {identified{2}, 0, nil}})
}
