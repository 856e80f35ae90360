package gamedata_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/lamina-mmo/lamina/gamedata"
)

// BenchmarkRead shows that the time to read a table, with its keys and references, grows in step with its rows.
func BenchmarkRead(b *testing.B) {
	type item struct {
		Name    string `data:"key"`
		Price   int64  `min:"0"`
		Weight  float64
		Kind    string `oneof:"weapon,potion"`
		Upgrade string `ref:"items"`
	}
	type tables struct{ Items gamedata.Table[string, item] }
	for _, format := range []string{"csv", "xlsx"} {
		for _, count := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", format, count), func(b *testing.B) {
				rows := [][]any{{"Name", "Price", "Weight", "Kind", "Upgrade"}}
				for i := range count {
					rows = append(rows, []any{fmt.Sprintf("item%06d", i), i % 5000, float64(i%1000) / 4, "weapon", fmt.Sprintf("item%06d", (i+1)%count)})
				}
				var content strings.Builder
				if format == "xlsx" {
					content.WriteString(workbook(b, func(f *excelize.File) { putRows(b, f, "Sheet1", rows...) }))
				} else {
					for _, row := range rows {
						fmt.Fprintf(&content, "%v,%v,%v,%v,%v\n", row...)
					}
				}
				files := folder("items."+format, content.String())
				b.ReportAllocs()
				for b.Loop() {
					if got := read[tables](b, files).Items.Len(); got != count {
						b.Fatalf("read %d rows", got)
					}
				}
			})
		}
	}
}
