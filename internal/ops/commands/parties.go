package commands

import (
	"context"
	"slices"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/rosters"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const partiesPerPage = 100

// A party is a line of parties.list.
type party struct {
	ID      int64 `lua:"id,string"`
	Leader  string
	Members []string
}

func partyOf(r procs.Roster) party {
	p := party{ID: r.PartyID, Members: r.MemberNames}
	if i := slices.Index(r.MemberIDs, r.LeaderID); i >= 0 {
		p.Leader = r.MemberNames[i]
	}
	return p
}

func (c *Commands) listParties(ctx context.Context, after *int64) ([]party, error) {
	call := procs.ListParties{Limit: partiesPerPage}
	if after != nil {
		call.After = *after
	}
	return builtin.Do(ctx, c.shard, func(t *user.Turn) (parties []party, _ error) {
		found, err := user.Await(t, call)
		for _, roster := range found {
			parties = append(parties, partyOf(roster))
		}
		return parties, err
	})
}

// A partyInspection is the result of parties.inspect.
type partyInspection struct {
	ID      int64 `lua:"id,string"`
	Leader  string
	Members []foundPlayer
	Invited []string
}

func (c *Commands) inspectParty(ctx context.Context, id int64) (*partyInspection, error) {
	return builtin.Do(ctx, c.shard, func(t *user.Turn) (*partyInspection, error) {
		found, err := user.Await(t, procs.ListParties{After: id - 1, Limit: 1})
		switch {
		case err != nil:
			return nil, err
		case len(found) == 0 || found[0].PartyID != id:
			return nil, noSuchParty(id)
		}
		members, err := user.Await(t, procs.PlayerRecords{IDs: found[0].MemberIDs})
		if err != nil {
			return nil, err
		}
		invited, err := user.Await(t, procs.PartyInvitees{PartyID: id})
		return &partyInspection{ID: id, Leader: partyOf(found[0]).Leader, Members: place(t, members), Invited: invited}, err
	})
}

func (c *Commands) disband(ctx context.Context, id int64) (bool, error) {
	return c.act(ctx, func(t *user.Turn) error {
		change, err := user.Await(t, procs.PartyDisband{PartyID: id})
		if err == nil && len(change.Rosters) == 0 {
			return noSuchParty(id)
		}
		rosters.Announce(t, change)
		return err
	})
}

func noSuchParty(id int64) error {
	return packets.Errorf(packets.NotFound, "no party has the id %d; see parties.list()", id)
}
