package parties

import (
	"cmp"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/ops/commands"
	"github.com/lamina-mmo/lamina/internal/ops/operator"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const partiesPerPage = 100

// Export gives a console the commands about parties. They work on any node.
func Export(export operator.Export) {
	export("parties.list", "after_id", "Lists up to 100 parties, in order of id.", list)
	export("parties.inspect", "party_id", "Returns a party's members, where they are, and who is invited.", inspect)
	export("parties.disband", "party_id", "Ends a party, and tells its members.", disband)
}

func list(t *user.Turn, after *int64) (rows []commands.Party, _ error) {
	found, err := user.Await(t, procs.ListParties{After: *cmp.Or(after, new(int64)), Limit: partiesPerPage})
	for _, roster := range found {
		rows = append(rows, commands.PartyOf(roster))
	}
	return rows, err
}

// An inspection is the result of parties.inspect.
type inspection struct {
	ID      int64 `lua:"id,string"`
	Leader  string
	Members []commands.FoundPlayer
	Invited []string
}

func inspect(t *user.Turn, id int64) (*inspection, error) {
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
	return &inspection{ID: id, Leader: commands.PartyOf(found[0]).Leader, Members: commands.Whereabouts(t, members), Invited: invited}, err
}

func disband(t *user.Turn, id int64) (bool, error) {
	change, err := user.Await(t, procs.PartyDisband{PartyID: id})
	if err == nil && len(change.Rosters) == 0 {
		return false, noSuchParty(id)
	}
	announce(t, change)
	return true, err
}

func noSuchParty(id int64) error {
	return packets.Errorf(packets.NotFound, "no party has the id %d; see parties.list()", id)
}
