package user_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
)

func TestARateFollowsTheAccountAcrossLoginsAndServers(t *testing.T) {
	w := newWorld(t)
	a, b := w.add("a"), w.add("b")
	for _, m := range w.members {
		offers := user.NewRate(m.Registry(), "offers", 0.1, 2)
		m.script = func(_ *state, t *user.Turn, _ string) error { return offers.Take(t, 1) }
	}
	w.pass(time.Second)

	c := a.login(1)
	c.say("1", "2", "3")
	c.expect("2:ok 3:ok 4:RATE_LIMITED")
	c = a.login(1)
	c.say("after a new login")
	c.expect("2:RATE_LIMITED")
	other := a.login(2)
	other.say("another account")
	other.expect("2:ok")

	a.Players.Dismiss(1, errGoodbye)
	w.settle()
	c = b.login(1)
	c.say("on another server")
	c.expect("2:RATE_LIMITED")
	w.pass(10 * time.Second)
	c.say("earned", "not yet earned")
	c.expect("3:ok 4:RATE_LIMITED")
}
