package game_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/packets"
)

// withItems returns the game's data with another table of items.
func withItems(t *testing.T, items string) fstest.MapFS {
	files := fstest.MapFS{"items.csv": {Data: []byte("name,price,pays\ngold,,\npotion,25,5\n" + items)}}
	for _, name := range []string{"monsters.csv", "loot.csv"} {
		text, err := os.ReadFile("data/" + name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = &fstest.MapFile{Data: text}
	}
	return files
}

func TestTheShopFollowsTheTableOfItems(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann, buy := s.Login("Ann"), &pb.CLGS_BUY_REQ{Item: "lantern", Count: 2}
	gametest.Refused(ann, packets.NotFound, buy)

	if err := s.LoadData(withItems(t, "lantern,40,41\n")); err == nil || !strings.Contains(err.Error(), "items.csv, row 4") {
		t.Errorf("a shop that pays more than it asks: %v", err)
	}
	if err := s.LoadData(withItems(t, "lantern,40,15\n")); err != nil {
		t.Fatal(err)
	}
	gametest.Call(ann, buy)
	if ack := gametest.Call(ann, &pb.CLGS_SELL_REQ{Item: "lantern", Count: 1}); ack.Gold != 1000-2*40+15 || ack.Count != 1 {
		t.Errorf("after buying two lanterns and selling one: %v", ack)
	}
}
