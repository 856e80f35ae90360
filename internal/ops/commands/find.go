package commands

import (
	"context"
	"strconv"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const maxFound = 50

// What an operator is told of where a player is.
const (
	online    = "online"
	lingering = "lingering" // its connection has dropped, and it may resume
	offline   = "offline"
	unknown   = "unknown" // its server does not answer
)

// A foundPlayer is a line of players.find.
type foundPlayer struct {
	ID          int64 `lua:"id,string"`
	Name        string
	State       string
	Server      *string
	BannedUntil *string
	BanReason   *string
}

// orNil makes empty text nil, since "" is true in Lua.
func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (c *Commands) findPlayers(ctx context.Context, text string) ([]foundPlayer, error) {
	text = strings.TrimSpace(text)
	part := names.Key(text)
	if part == "" {
		return nil, packets.Errorf(packets.BadRequest, "give an id, or part of a name")
	}
	id, _ := strconv.ParseInt(text, 10, 64) // no player has the id 0
	return builtin.Do(ctx, c.shard, func(t *user.Turn) ([]foundPlayer, error) {
		records, err := user.Await(t, procs.SearchPlayers{Part: part, PlayerID: id, Limit: maxFound})
		return place(t, records), err
	})
}

// place finds out where players are. The stored owner is only a hint, since a
// server that crashes never lets go.
func place(t *user.Turn, records []procs.PlayerRecord) []foundPlayer {
	states := map[int64]string{}
	for _, server := range liveServers(t) {
		var ids []int64
		for _, r := range records {
			if r.ServerID == server {
				ids = append(ids, r.PlayerID)
			}
		}
		noteStates(t, server, ids, states)
	}
	found := make([]foundPlayer, len(records))
	for i, r := range records {
		found[i] = foundPlayer{ID: r.PlayerID, Name: r.Name, State: offline, BannedUntil: orNil(r.BannedUntil), BanReason: orNil(r.BanReason)}
		if state, there := states[r.PlayerID]; there {
			found[i].State, found[i].Server = state, &r.ServerID
		}
	}
	return found
}

// noteStates adds the states of those of the players that a server has, or may have.
func noteStates(t *user.Turn, server string, players []int64, states map[int64]string) {
	if len(players) == 0 {
		return
	}
	sessions, err := sessionsOn(t, server, players...)
	for _, info := range sessions {
		states[info.Player] = stateOf(info.Connected)
	}
	if err != nil {
		for _, id := range players {
			states[id] = unknown
		}
	}
}

func stateOf(connected bool) string {
	if connected {
		return online
	}
	return lingering
}

// recordOf returns the account with a name.
func recordOf(t *user.Turn, name string) (procs.PlayerRecord, error) {
	found, err := user.Await(t, procs.PlayerNamed{NameKey: names.Key(name)})
	switch {
	case err != nil:
		return procs.PlayerRecord{}, err
	case len(found) == 0:
		return procs.PlayerRecord{}, noSuchPlayer(t, name)
	}
	return found[0], nil
}

// locate is [user.Locate] with an error that tells a typo from a player who is offline.
func locate(t *user.Turn, name string) (user.Whereabouts, error) {
	where, err := user.Locate(t, user.Named(name))
	if packets.CodeOf(err) != packets.NotFound {
		return where, err
	}
	if _, err := recordOf(t, name); packets.CodeOf(err) == packets.NotFound {
		return where, err
	}
	return where, packets.Errorf(packets.NotFound, "%.40s is not online", name)
}
