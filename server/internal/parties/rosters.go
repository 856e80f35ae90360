package parties

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// playersPerCall keeps one call from holding up others.
const playersPerCall = 200

func rosterPacket(r procs.Roster) *clusterpb.CSGS_ROSTER_NOT {
	return &clusterpb.CSGS_ROSTER_NOT{Version: r.Version, PartyId: r.PartyID, Leader: r.LeaderID, Members: r.MemberIDs, Names: r.MemberNames}
}

// SendRosters gives each roster to its player, if that is online.
func SendRosters(t *user.Turn, rosters ...procs.Roster) {
	for _, r := range rosters {
		user.Notify(t, user.Player(r.PlayerID), rosterPacket(r))
	}
}

// announce tells the players concerned of a change to a party.
func announce(t *user.Turn, change procs.PartyChange) {
	SendRosters(t, change.Rosters...)
	Withdraw(t, change.Withdrawn)
}

// Withdraw tells the players who had these invitations that they have ended.
func Withdraw(t *user.Turn, invitations []procs.Invitation) {
	for _, i := range invitations {
		user.Notify(t, user.Player(i.PlayerID), &pb.GSCL_PARTY_WITHDRAWN_NOT{PartyId: i.PartyID})
	}
}

// eachRoster reads the rosters of those of the players who have one.
func eachRoster(t *user.Turn, players []int64, fn func(procs.Roster) error) error {
	for group := range slices.Chunk(players, playersPerCall) {
		rows, err := user.Await(t, procs.PartyRosters{PlayerIDs: group})
		if err != nil {
			return err
		}
		for _, row := range rows {
			if err := fn(row); err != nil {
				return err
			}
		}
	}
	return nil
}
