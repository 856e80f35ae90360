package parties

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/presence"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	invitationPrunePause = time.Minute
	invitationPruneBatch = 1000
	// invitationPatience outlasts a slow move, after which open invitations are not shown again.
	invitationPatience = 15 * time.Second
)

// A center changes parties on players' behalf. The rules are in the procedures,
// and the parties are in their tables, so what is left is to tell the members.
type center struct {
	cfg      settings.Party
	online   *presence.Tracker
	informed func(*user.Turn) bool

	term int64               // under which this center led at the last check of leaders, or 0
	due  map[int64]time.Time // when each watched player's party is to be checked for an absent leader
}

// RegisterCenter adds a center's half of the feature. informed reports whether that center
// has led for long enough to know who is online.
func RegisterCenter(shard *engine.Shard, cfg settings.Party, online *presence.Tracker, informed func(*user.Turn) bool) {
	c, r := &center{cfg: cfg, online: online, informed: informed, due: map[int64]time.Time{}}, builtin.Registry(shard)
	online.OnChange = c.watch
	user.Serve(r, c.serve)
	r.Every(successionPause, c.checkLeaders)
	r.Every(invitationPrunePause, c.pruneInvitations)
}

func (c *center) serve(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) (*clusterpb.CSGS_PARTY_ACK, error) {
	change, err := c.change(t, req)
	if err != nil {
		return nil, err
	}
	announce(t, change)
	ack := req.NewAck()
	for _, roster := range change.Rosters {
		c.watchLeader(t, roster.LeaderID)
		if roster.PlayerID == req.Player {
			ack.Roster = rosterPacket(roster)
		}
	}
	return ack, nil
}

func (c *center) change(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) (change procs.PartyChange, err error) {
	switch other := names.Key(req.OtherName); req.Action {
	case clusterpb.GSCS_PARTY_REQ_INVITE:
		return c.invite(t, req)
	case clusterpb.GSCS_PARTY_REQ_WITHDRAW:
		return user.Await(t, procs.PartyWithdraw{PlayerID: req.Player, NameKey: other})
	case clusterpb.GSCS_PARTY_REQ_DECLINE:
		return change, decline(t, req)
	case clusterpb.GSCS_PARTY_REQ_JOIN:
		return user.Await(t, procs.PartyJoin{PlayerID: req.Player, PartyID: req.PartyId, MaxSize: int32(c.cfg.MaxSize)})
	case clusterpb.GSCS_PARTY_REQ_LEAVE:
		return user.Await(t, procs.PartyLeave{PlayerID: req.Player})
	case clusterpb.GSCS_PARTY_REQ_KICK:
		return user.Await(t, procs.PartyKick{PlayerID: req.Player, NameKey: other})
	case clusterpb.GSCS_PARTY_REQ_PROMOTE:
		change.Rosters, err = user.Await(t, procs.PartyPromote{PlayerID: req.Player, NameKey: other})
		return change, err
	default:
		return change, packets.Errorf(packets.Unavailable, "this center does not know party action %d", req.Action)
	}
}

func (c *center) invite(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) (procs.PartyChange, error) {
	invitee, err := user.Locate(t, user.Named(req.OtherName))
	if err != nil {
		return procs.PartyChange{}, err
	}
	roster, err := user.Await(t, procs.PartyInvite{
		PlayerID: req.Player, InviteeID: invitee.Player, MaxSize: int32(c.cfg.MaxSize), Seconds: c.cfg.InviteTTL.Seconds(),
	})
	if err != nil {
		return procs.PartyChange{}, err
	}
	// The invitation is stored, so an invitee who has left meanwhile is shown it at its next login.
	user.Notify(t, user.Player(invitee.Player).From(req.Player).Within(invitationPatience), &pb.GSCL_PARTY_INVITE_NOT{PartyId: roster.PartyID, From: req.PlayerName})
	return procs.PartyChange{Rosters: []procs.Roster{roster}}, nil // the roster is news only if the party is new
}

func (c *center) pruneInvitations(t *user.Turn) error {
	if !c.informed(t) {
		return nil
	}
	return builtin.Prune(t, procs.PruneInvitations{Most: invitationPruneBatch})
}

func decline(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) error {
	inviter, err := user.Await(t, procs.PartyDecline{PlayerID: req.Player, PartyID: req.PartyId})
	if err == nil {
		user.Notify(t, user.Player(inviter), &pb.GSCL_PARTY_DECLINE_NOT{Name: req.PlayerName})
	}
	return err
}
