package game_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/gametest"
	lamina "github.com/lamina-mmo/lamina/packets/pb"
)

func TestAPotionIsNotWastedAtFullHealth(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann := s.Login("Ann")
	gametest.Call(ann, &pb.CLGS_BUY_REQ{Item: "potion", Count: 1})
	gametest.Refused(ann, "NOT_IN_WORLD", &pb.CLGS_DRINK_REQ{})
	gametest.Call(ann, &lamina.CLGS_WORLD_ENTER_REQ{})
	gametest.Refused(ann, "NOT_HURT", &pb.CLGS_DRINK_REQ{})
	if n := s.Int(`SELECT count FROM game.holdings WHERE item = 'potion'`); n != 1 {
		t.Errorf("Ann has %d potions", n)
	}
}

func TestAPotionHealsAndADeathIsAnnounced(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann := s.Login("Ann")
	gametest.Call(ann, &pb.CLGS_BUY_REQ{Item: "potion", Count: 1})

	// Monsters live at random places, so Ann tries one place after another until she is bitten and can drink.
	for place := 0; ; place++ {
		gametest.Call(ann, &lamina.CLGS_LOGOUT_REQ{})
		s.Exec(`INSERT INTO lamina.avatars VALUES ($1, 'meadow', $2, $3) ON CONFLICT (player_id) DO UPDATE SET x = $2, y = $3`, ann.ID, 8+place%9*10, 8+place/9*10)
		ann = s.Login("Ann")
		gametest.Call(ann, &lamina.CLGS_WORLD_ENTER_REQ{})
		s.Advance(5 * time.Second)
		if ack, err := gametest.Try(ann, &pb.CLGS_DRINK_REQ{}); err == nil && ack.Health == 100 {
			break
		} else if err == nil || place == 80 {
			t.Fatalf("drinking gave {%v}, %v", ack, err)
		}
	}
	if items := gametest.Push[pb.GSCL_INVENTORY_NOT](ann).Goods.Items; len(items) > 0 {
		t.Errorf("Ann still has %v", items)
	}
	s.Advance(2 * time.Second)
	gametest.Refused(ann, "NOT_ENOUGH_ITEMS", &pb.CLGS_DRINK_REQ{})
	s.Advance(40 * time.Second)
	if death := gametest.Push[pb.GSCL_DIED_NOT](ann); death.Killer == "" {
		t.Errorf("Ann was told {%v}", death)
	}
}
