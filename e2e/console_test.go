package e2e

import (
	"strings"
	"testing"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestConsole(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	bob, ann, cat := one.Login(t, "Bob"), one.Login(t, "Ann"), two.Login(t, "Cat")

	want(t, "online", one.Eval(t, `print(server.stats().online)`), "2")
	want(t, "the list", one.Eval(t, `for _, p in ipairs(players.list()) do print(p.name) end`), "Ann\nBob")
	bob.Drop()
	ct.Eventually(t, "a dropped player is not counted", func() bool { return one.Eval(t, `print(server.stats().online)`) == "1" })

	one.Eval(t, `chat.announce("back in five")`)
	hears(t, ann, pb.Channel_WORLD, "", "back in five")
	hears(t, cat, pb.Channel_WORLD, "", "back in five")

	one.Eval(t, `flags.set("motd", "héllo"); flags.set("rate", 1.5); flags.set("trading", false)`)
	ct.Eventually(t, "the other server has the flag", func() bool { return two.Eval(t, `print(flags.get("trading"))`) == "false" })
	ct.Refused(cat, "TRADING_CLOSED", gift("Ann", 1))
	ct.Refused(cat, "TRADING_CLOSED", &gamepb.CLGS_TRADE_OFFER_REQ{To: "Ann", Give: &gamepb.Goods{Gold: 1}})
	two.Eval(t, `flags.set("trading", nil)`)
	ct.Call(cat, gift("Ann", 1))

	two.Eval(t, `players.kick("Bob", "gone anyway")`)
	tokenIsDead(t, c, bob)
	for code, cause := range map[string]string{
		`players.kick("Nobody", "why")`: "no player is named",
		`players.kick("Bob", "again")`:  "not online",
		`chat.announce("")`:             "empty",
		`flags.set("x", {})`:            packets.BadRequest,
		`flags.set("x", "nul\0")`:       packets.BadRequest,
	} {
		if _, err := one.TryEval(code); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v, want %q", code, err, cause)
		}
	}

	two.Restart()
	want(t, "flags after a restart", two.Eval(t, `print(flags.get("motd") .. flags.get("rate"))`), "héllo1.5")
}
