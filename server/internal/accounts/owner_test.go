package accounts_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

func TestEveryPlayerThatIsTakenUnheardIsDroppedWithinFiveSeconds(t *testing.T) {
	s := start(t)
	for i := range 12 {
		s.Login(fmt.Sprint("Player", i))
	}
	s.Advance(1300 * time.Millisecond)
	s.Exec(t, `UPDATE lamina.logins SET epoch = epoch + 1000`)
	s.Advance(5 * time.Second)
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
