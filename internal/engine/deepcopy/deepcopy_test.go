package deepcopy_test

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lamina-mmo/lamina/internal/engine/deepcopy"
)

type stack struct{ Tags []string }

type call struct {
	Bag    []stack
	Counts map[string][]int
	Note   *string
	JSON   json.RawMessage
	Any    any
	Price  pgtype.Numeric
	At     time.Time
	From   netip.Addr
	None   []int
}

func sample() call {
	return call{
		Bag: []stack{{Tags: []string{"sharp"}}}, Counts: map[string][]int{"gold": {1}}, Note: new("note"),
		JSON: json.RawMessage("{}"), Any: []int{1}, Price: pgtype.Numeric{Int: big.NewInt(5), Valid: true},
		At: time.Unix(1e9, 0), From: netip.MustParseAddr("192.0.2.1"),
	}
}

func TestACopyKeepsItsValuesWhenTheOriginalChanges(t *testing.T) {
	original := sample()
	copied := deepcopy.Of[any](original)
	original.Bag[0].Tags[0], original.Counts["gold"][0], *original.Note = "blunt", 2, "changed"
	original.JSON[0], original.Any.([]int)[0] = '[', 2
	original.Price.Int.SetInt64(6)
	if !reflect.DeepEqual(copied, sample()) {
		t.Errorf("the copy is now %+v", copied)
	}
}

func TestTheSizeCountsTextAndSlices(t *testing.T) {
	big := call{JSON: make([]byte, 10000), Bag: []stack{{Tags: []string{string(make([]byte, 20000))}}}}
	if _, size := deepcopy.WithSize[any](big); size < 30000 || size > 31000 {
		t.Errorf("the size is %d", size)
	}
}
