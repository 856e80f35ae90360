package game

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/gamedata"
	"github.com/lamina-mmo/lamina/layers/user"
)

// tables is what designers keep in data/. An operator can load a new version while the game runs.
type tables struct {
	Items    gamedata.Table[string, item]
	Monsters gamedata.Table[string, species]
	Loot     []spoil

	wares  []item             // what the shop deals in, the cheapest first
	spoils map[string][]spoil // by kind of monster
}

func tablesOf(t *user.Turn) *tables { return user.Data[tables](t) }

// An item is something that a player can hold. The shop does not deal in one that has no price.
type item struct {
	Name  string `data:"key"`
	Price int64  `data:"optional" min:"1" max:"1000000000"`
	Pays  int64  `data:"optional" min:"1"` // what the shop gives for one
}

// Check keeps buying and selling from making gold.
func (i *item) Check() error {
	switch {
	case i.Name == gold && i.Price != 0:
		return errors.New("gold cannot have a price")
	case i.Pays > i.Price:
		return errors.New("the shop cannot pay more for an item than its price")
	case i.Price != 0 && i.Pays == 0:
		return errors.New("the shop must pay something for an item that it sells")
	}
	return nil
}

// A species is a kind of monster.
type species struct {
	Kind   string  `data:"key"`
	Health int     `min:"1" max:"1000000"`
	Damage int     `min:"0" max:"1000000"`
	Speed  float64 `min:"0" max:"20"` // in units a second
}

// A spoil is something that a monster may leave behind.
type spoil struct {
	Monster string  `ref:"monsters"`
	Item    string  `ref:"items"`
	Count   int     `min:"1" max:"1000000"`
	Chance  float64 `min:"0" max:"1"`
}

// Check makes sure of the rows that the code names, and builds the indexes.
func (all *tables) Check() error {
	for _, region := range regions() {
		if _, ok := all.Monsters.Get(region.dweller); !ok {
			return fmt.Errorf("the table of monsters lacks %q, which lives in the zone %s", region.dweller, region.name)
		}
	}
	for _, kind := range []string{guard, boss} {
		if _, ok := all.Monsters.Get(kind); !ok {
			return fmt.Errorf("the table of monsters lacks %q, which lives in the %s", kind, crypt)
		}
	}
	if _, ok := all.Items.Get(gold); !ok {
		return fmt.Errorf("the table of items lacks %q", gold)
	}
	all.wares = slices.DeleteFunc(slices.Clone(all.Items.Rows()), func(i item) bool { return i.Price == 0 })
	slices.SortStableFunc(all.wares, func(a, b item) int { return cmp.Compare(a.Price, b.Price) })
	all.spoils = map[string][]spoil{}
	for _, s := range all.Loot {
		all.spoils[s.Monster] = append(all.spoils[s.Monster], s)
	}
	return nil
}

// Prices returns what the shop asks and pays for an item, by the built-in tables. The robots' audit needs them.
func Prices(name string) (price, pays int64, _ error) {
	all, err := gamedata.Read[tables](data)
	if err != nil {
		return 0, 0, err
	}
	ware, _ := all.Items.Get(name)
	return ware.Price, ware.Pays, nil
}
