package hosting_test

import (
	"testing"

	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/game/isles"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/gametest"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room"
)

func TestMain(m *testing.M) {
	g := game.New()
	g.Rooms = func(rooms *room.Rooms, _ *user.Registry) { rooms.Hosted(isles.Atlas(), healAndPay) }
	gametest.Main(m, g)
}

// healAndPay defers a call that adds a hit point each time that it is made, and then pays a pearl.
// It tells the player how each try has ended.
func healAndPay(t *user.Turn, claim room.Claim) error {
	user.SaveLater(t, procs.UpdateHP{PlayerID: t.Player(), Delta: 1})
	_, err := user.Await(t, procs.PayPearl{PlayerID: t.Player(), Room: claim.Room, Claim: claim.ID})
	t.Push(&pb.GSCL_CHAT_NOT{Text: packets.CodeOf(err)})
	return err
}

func TestARewardThatIsTriedInSeveralTurnsMakesItsDeferredCallOnce(t *testing.T) {
	// With the first lock the deferred call is stored by the first try. With the second it waits through all of them.
	for _, table := range []string{"game.paid_pearls", "game.profiles"} {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			s := ct.StartLocal(t, ct.Options{Set: []string{"database.lock_timeout=10ms"}})
			ann := s.Login("Ann")
			id, term := ct.HostMap(ann, "isle", isles.Atlas())
			before := s.Int(t, `SELECT hp FROM game.profiles`)

			// The lock makes each try fail, as a database that is down does.
			locker := s.DB(t)
			if _, err := locker.Exec(t.Context(), "BEGIN; LOCK "+table); err != nil {
				t.Fatal(err)
			}
			ct.Call(ann, &pb.CLGS_HOST_CLAIM_REQ{Room: id, Term: term, Player: ann.ID, Key: 1, Reward: isles.Pearl, Amount: 1})
			for range 3 {
				if ct.Push[pb.GSCL_CHAT_NOT](ann).Text == "" {
					t.Fatal("a try has succeeded in spite of the lock")
				}
			}
			if _, err := locker.Exec(t.Context(), `ROLLBACK`); err != nil {
				t.Fatal(err)
			}
			ct.PushWhere(ann, func(try *pb.GSCL_CHAT_NOT) bool { return try.Text == "" })
			ct.Call(ann, &pb.CLGS_LOGOUT_REQ{}) // This stores whatever is still deferred.

			healed, paid := s.Int(t, `SELECT hp FROM game.profiles`)-before, s.Int(t, `SELECT count(*) FROM game.ledger WHERE reason = 'pearl'`)
			if healed != 1 || paid != 1 {
				t.Errorf("the reward has added %d hit points and %d pearls, want one of each", healed, paid)
			}
		})
	}
}
