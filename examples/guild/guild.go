package guild

import (
	"slices"

	"github.com/lamina-mmo/lamina/examples/guild/pb"
	"github.com/lamina-mmo/lamina/examples/guild/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const maxMembers = 50

// A guild is an actor. Its turns run one at a time, on one server, so it can decide from memory.
type guild struct {
	id, bank int64
	members  []int64
}

func register(r *user.Registry) {
	guilds := user.NewActor(r, "guild", load)
	user.HandleFunc(r, found)
	user.HandleOn(guilds, guildOf[*pb.CLGS_GUILD_JOIN_REQ], (*guild).join)
	user.HandleOn(guilds, guildOf[*pb.CLGS_GUILD_DEPOSIT_REQ], (*guild).deposit)
	user.HandleOn(guilds, guildOf[*pb.CLGS_GUILD_INFO_REQ], (*guild).info, user.AtOnce())
	user.NewJobOn(guilds, "instalment", (*guild).payInstalment)
	guilds.OnInspect(func(g *guild) any { return map[string]any{"bank": g.bank, "members": g.members} })
}

func guildOf[Req interface{ GetGuild() int64 }](_ *user.Turn, req Req) (int64, error) {
	return req.GetGuild(), nil
}

// load fails with NOT_FOUND for a guild that does not exist, and then no actor remains.
func load(t *user.Turn, id int64) (*guild, error) {
	row, err := user.Await(t, procs.LoadGuild{GuildID: id})
	return &guild{id: id, bank: row.Bank, members: row.Members}, err
}

// found runs in the player's own turn. Its procedure also creates the jobs that pay the new guild its grant.
func found(t *user.Turn, _ *pb.CLGS_GUILD_FOUND_REQ) (*pb.GSCL_GUILD_FOUND_ACK, error) {
	id, err := user.Await(t, procs.FoundGuild{PlayerID: t.Player()})
	return &pb.GSCL_GUILD_FOUND_ACK{Guild: id}, err
}

func (g *guild) join(t *user.Turn, req *pb.CLGS_GUILD_JOIN_REQ) (*pb.GSCL_GUILD_JOIN_ACK, error) {
	who := t.Caller()
	if slices.Contains(g.members, who.Player) {
		return req.NewAck(), nil
	}
	if len(g.members) >= maxMembers {
		return nil, packets.Errorf("GUILD_FULL", "a guild has at most %d members", maxMembers)
	}
	if _, err := user.Await(t, procs.JoinGuild{GuildID: g.id, PlayerID: who.Player}); err != nil {
		return nil, err
	}
	for _, member := range g.members {
		user.Notify(t, user.Player(member), &pb.GSCL_GUILD_JOINED_NOT{Guild: g.id, Name: who.Name})
	}
	g.members = append(g.members, who.Player)
	return req.NewAck(), nil
}

// deposit moves gold from the caller's purse to the bank, or with a negative amount the other way.
func (g *guild) deposit(t *user.Turn, req *pb.CLGS_GUILD_DEPOSIT_REQ) (*pb.GSCL_GUILD_DEPOSIT_ACK, error) {
	player, bank := t.Caller().Player, g.bank+int64(req.Amount)
	switch {
	case !slices.Contains(g.members, player):
		return nil, packets.Errorf("NOT_A_MEMBER", "join the guild first")
	case bank < 0:
		return nil, packets.Errorf("NOT_ENOUGH_GOLD", "the bank has %d gold", g.bank)
	}
	bank, err := user.Await(t, procs.Deposit{GuildID: g.id, PlayerID: player, Amount: req.Amount, NewBank: bank})
	if err != nil {
		return nil, err
	}
	g.bank = bank
	return &pb.GSCL_GUILD_DEPOSIT_ACK{Bank: bank}, nil
}

func (g *guild) info(t *user.Turn, _ *pb.CLGS_GUILD_INFO_REQ) (*pb.GSCL_GUILD_INFO_ACK, error) {
	return &pb.GSCL_GUILD_INFO_ACK{Bank: g.bank, Members: g.members, Shard: t.Shard()}, nil
}

// payInstalment is a job. Its arguments are those that found_guild has given it.
func (g *guild) payInstalment(t *user.Turn, args struct{ Number, Gold int32 }) error {
	bank, err := user.Await(t, procs.PayInstalment{GuildID: g.id, Number: args.Number, Gold: args.Gold})
	if err == nil {
		g.bank = bank
	}
	return err
}
