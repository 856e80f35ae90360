package guild_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/examples/guild"
	"github.com/lamina-mmo/lamina/examples/guild/pb"
	"github.com/lamina-mmo/lamina/examples/guild/procs"
	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

func TestMain(m *testing.M) { gametest.Main(m, guild.New()) }

func bank(p *gametest.Player, id int64) int64 {
	return gametest.Call(p, &pb.CLGS_GUILD_INFO_REQ{Guild: id}).Bank
}

func TestMembersOnTwoServersShareABank(t *testing.T) {
	t.Parallel()
	one := gametest.NewServer(t)
	ann, bob := one.Login("Ann"), one.AddServer().Login("Bob")
	id := gametest.Call(ann, &pb.CLGS_GUILD_FOUND_REQ{}).Guild

	gametest.Refused(bob, packets.NotFound, &pb.CLGS_GUILD_JOIN_REQ{Guild: id + 1})
	gametest.Refused(bob, "NOT_A_MEMBER", &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: id, Amount: 5})
	gametest.Call(bob, &pb.CLGS_GUILD_JOIN_REQ{Guild: id})
	if name := gametest.Push[pb.GSCL_GUILD_JOINED_NOT](ann).Name; name != "Bob" {
		t.Errorf("Ann hears that %q has joined", name)
	}
	gametest.Call(ann, &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: id, Amount: 300})
	gametest.Refused(ann, "NOT_ENOUGH_GOLD", &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: id, Amount: 701})
	gametest.Refused(bob, "NOT_ENOUGH_GOLD", &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: id, Amount: -500})
	gametest.Call(bob, &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: id, Amount: -200})

	one.Advance(time.Hour) // The grant of 100 is paid meanwhile, and the guild is unloaded.
	if got := bank(ann, id); got != 200 {
		t.Errorf("the bank has %d gold, want 200", got)
	}
}

func TestAGuildOutlivesItsServer(t *testing.T) {
	t.Parallel()
	servers := map[string]*gametest.Server{}
	first := gametest.NewServer(t)
	for _, s := range []*gametest.Server{first, first.AddServer()} {
		servers[s.ID()] = s
	}
	ann := first.Login("Ann")
	id := gametest.Call(ann, &pb.CLGS_GUILD_FOUND_REQ{}).Guild
	gametest.Call(ann, &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: id, Amount: 300})

	home := gametest.Call(ann, &pb.CLGS_GUILD_INFO_REQ{Guild: id}).Shard
	servers[home].Kill()
	delete(servers, home)
	for _, survivor := range servers {
		survivor.Resume(ann)
		survivor.Advance(time.Hour)
	}
	if got := bank(ann, id); got != 400 {
		t.Errorf("the bank has %d gold, want 400", got)
	}
}

func TestAStopLeavesNoGuildBehind(t *testing.T) {
	t.Parallel()
	one := gametest.NewServer(t)
	ann := one.Login("Ann")
	id := gametest.Call(ann, &pb.CLGS_GUILD_FOUND_REQ{}).Guild
	gametest.Call(ann, &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: id, Amount: 300})
	two := one.AddServer()
	one.Stop()
	if err := two.Do(func(t *user.Turn) error {
		_, err := user.Await(t, procs.LoadGuild{GuildID: id})
		return err
	}); err != nil {
		t.Fatal(err)
	}
	if seen := gametest.Call(two.Login("Bob"), &pb.CLGS_GUILD_INFO_REQ{Guild: id}); seen.Shard != two.ID() || seen.Bank < 300 {
		t.Errorf("the guild is on %s with %d gold", seen.Shard, seen.Bank)
	}
}
