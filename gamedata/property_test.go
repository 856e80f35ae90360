package gamedata_test

import (
	"encoding/csv"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/gamedata"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// writeNumber writes a value with the given thousands separator and decimal mark.
func writeNumber(value float64, thousands, decimal string) string {
	whole, fraction, hasFraction := strings.Cut(strconv.FormatFloat(value, 'f', -1, 64), ".")
	for i := len(whole) - 3; i > 0 && whole[i-1] != '-'; i -= 3 {
		whole = whole[:i] + thousands + whole[i:]
	}
	if hasFraction {
		return whole + decimal + fraction
	}
	return whole
}

// writeItems saves items in a random dialect.
func writeItems(t *testing.T, random *rand.Rand, items []Item) string {
	var text strings.Builder
	out := csv.NewWriter(&text)
	out.Comma, out.UseCRLF = pick(random, ',', ';', '\t'), pick(random, true, false)
	text.WriteString(pick(random, "", "\uFEFF") + pick(random, "", "", "sep="+string(out.Comma)+"\n") + pick(random, "", "Items, new; old\n\n", "# a comment\n"))
	marks := pick(random, [2]string{"", "."}, [2]string{"", ","}, [2]string{",", "."}, [2]string{".", ","}, [2]string{"\u00A0", ","}, [2]string{"'", "."})
	order, padding, emptyColumns := random.Perm(6), pick(random, "", " "), random.IntN(3)
	spell := pick(random, strings.ToUpper, strings.ToLower, strings.Clone)
	write := func(cells ...string) {
		record := make([]string, len(cells)+emptyColumns)
		for from, to := range order {
			record[to] = padding + cells[from] + padding
		}
		must(t, out.Write(record))
	}
	write(spell("Name"), spell("Price"), spell(pick(random, "Unit weight", "unit_weight", "UnitWeight")), spell("Kind"), spell("Note"), "Designer")
	for _, item := range items {
		if random.IntN(4) == 0 {
			write("", "", "", "", "", "")
		}
		write(item.Name, writeNumber(float64(item.Price), marks[0], marks[1]), writeNumber(item.Weight, marks[0], marks[1]), spell(item.Kind), item.Note, pick(random, "", "ask me"))
	}
	out.Flush()
	return text.String()
}

// A table is read back exactly. It may be refused as ambiguous only if none of its weights shows the decimal mark.
func TestRandomTablesInRandomDialects(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		items := make([]Item, 1+random.IntN(6))
		settled := false
		for i := range items {
			thousandths := (random.IntN(pick(random, 40, 4000, 4000000)) - 10) * pick(random, 1, 100, 1000)
			settled = settled || thousandths%10 == 0 && thousandths%1000 != 0
			items[i] = Item{
				Name:   pick(random, "axe ", "épée, ", `9" nail`, "剣;") + strconv.Itoa(i),
				Price:  random.Int64N(pick[int64](random, 10, 100000, 1e12)),
				Weight: float64(thousandths) / 1000,
				Kind:   pick(random, "weapon", "potion"),
				Note:   pick(random, "", "a,b;c\td", "two\n\nlines", `"quoted"`, "12", "Name"),
			}
		}
		text := writeItems(t, random, items)
		tables, err := gamedata.Read[itemTables](folder("items.csv", text))
		if err != nil && !settled && strings.Count(err.Error(), "is ambiguous") == strings.Count(err.Error(), "\n")+1 {
			continue
		}
		if err != nil || !reflect.DeepEqual(tables.Items.Rows(), items) {
			t.Fatalf("seed %d wrote\n%s\nand read %+v, %v\nwant %+v", seed, text, tables, err, items)
		}
	}
}
