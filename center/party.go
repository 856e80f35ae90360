package center

import (
	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/internal/names"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/internal/rosters"
	"github.com/lamina-mmo/lamina/internal/settings"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// parties changes parties on players' behalf. The rules are in the procedures,
// and the truth is in their tables; what is left is to tell the members.
type parties struct {
	cfg        settings.Party
	succession *succession
}

func (p *parties) change(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) (*clusterpb.CSGS_PARTY_ACK, error) {
	var err error
	switch other := names.Key(req.OtherName); req.Action {
	case clusterpb.GSCS_PARTY_REQ_INVITE:
		err = p.invite(t, req)
	case clusterpb.GSCS_PARTY_REQ_DECLINE:
		err = decline(t, req)
	case clusterpb.GSCS_PARTY_REQ_JOIN:
		err = p.apply(t, procs.PartyJoin{PlayerID: req.Player, PartyID: req.PartyId, MaxSize: int32(p.cfg.MaxSize)})
	case clusterpb.GSCS_PARTY_REQ_LEAVE:
		err = p.apply(t, procs.PartyLeave{PlayerID: req.Player})
	case clusterpb.GSCS_PARTY_REQ_KICK:
		err = p.apply(t, procs.PartyKick{PlayerID: req.Player, NameKey: other})
	case clusterpb.GSCS_PARTY_REQ_PROMOTE:
		err = p.apply(t, procs.PartyPromote{PlayerID: req.Player, NameKey: other})
	default:
		err = packets.Errorf(packets.Unavailable, "this center does not know party action %d", req.Action)
	}
	return req.NewAck(), err
}

// apply makes a call that returns rosters, and sends each to its player.
func (p *parties) apply(t *user.Turn, call queue.Stub[[]procs.Roster]) error {
	changed, err := user.Await(t, call)
	for _, roster := range changed {
		rosters.Send(t, roster)
		p.succession.led(t, roster.LeaderID)
	}
	return err
}

func (p *parties) invite(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) error {
	invitee, err := user.Locate(t, user.Named(req.OtherName))
	if err != nil {
		return err
	}
	roster, err := user.Await(t, procs.PartyInvite{
		PlayerID: req.Player, InviteeID: invitee.Player, MaxSize: int32(p.cfg.MaxSize), Seconds: p.cfg.InviteTTL.Seconds(),
	})
	if err != nil {
		return err
	}
	rosters.Send(t, roster) // it is news only if the party is new
	return user.Send(t, user.Player(invitee.Player).From(req.Player), &pb.GSCL_PARTY_INVITE_NOT{PartyId: roster.PartyID, From: req.PlayerName})
}

func decline(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) error {
	inviter, err := user.Await(t, procs.PartyDecline{PlayerID: req.Player, PartyID: req.PartyId})
	if err == nil {
		user.Notify(t, user.Player(inviter), &pb.GSCL_PARTY_DECLINE_NOT{Name: req.PlayerName})
	}
	return err
}
