package accounts_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/node/builtin"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
)

func TestEveryPlayerThatIsTakenUnheardIsDroppedWithinFiveSeconds(t *testing.T) {
	s := startWithTakenPlayers(t)
	s.Advance(5 * time.Second)
	wantNoPlayers(t, s)
}

func TestStepsOfTheOwnerCheckThatFailAreMadeUp(t *testing.T) {
	s := startWithTakenPlayers(t)
	s.Exec(t, `ALTER FUNCTION lamina.overtaken_logins RENAME TO out_of_order`)
	s.Advance(4 * time.Second)
	s.Exec(t, `ALTER FUNCTION lamina.out_of_order RENAME TO overtaken_logins`)
	s.Advance(time.Second)
	wantNoPlayers(t, s)
}

// startWithTakenPlayers returns a server that has not heard that its players now belong to another.
func startWithTakenPlayers(t *testing.T) *ct.Local {
	s := start(t)
	for i := range 12 {
		s.Login(fmt.Sprint("Player", i))
	}
	s.Advance(1300 * time.Millisecond)
	s.Exec(t, `UPDATE lamina.logins SET epoch = epoch + 1000`)
	return s
}

func wantNoPlayers(t *testing.T, s *ct.Local) {
	t.Helper()
	err := s.Do(func(turn *user.Turn) error {
		for player := range builtin.Turn(turn).Shard().Players.All {
			t.Errorf("%s is still here", player.Name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
