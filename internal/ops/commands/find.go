package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/base/typo"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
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

// A FoundPlayer is a line of players.find.
type FoundPlayer struct {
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

func findPlayers(t *user.Turn, text string) ([]FoundPlayer, error) {
	text = strings.TrimSpace(text)
	part := names.Key(text)
	if part == "" {
		return nil, packets.Errorf(packets.BadRequest, "give an id, or part of a name")
	}
	id, _ := strconv.ParseInt(text, 10, 64) // no player has the id 0
	records, err := user.Await(t, procs.SearchPlayers{Part: part, PlayerID: id, Limit: maxFound})
	return Whereabouts(t, records), err
}

// Whereabouts finds out where players are. The stored owner is only a hint, since a
// server that crashes never lets go.
func Whereabouts(t *user.Turn, records []procs.PlayerRecord) []FoundPlayer {
	found, onServer := make([]FoundPlayer, len(records)), map[string][]int64{}
	for i, r := range records {
		found[i] = FoundPlayer{ID: r.PlayerID, Name: r.Name, State: offline, BannedUntil: orNil(r.BannedUntil), BanReason: orNil(r.BanReason)}
		onServer[r.ServerID] = append(onServer[r.ServerID], r.PlayerID)
	}
	for _, server := range builtin.LiveServers(t) {
		if len(onServer[server.ID]) == 0 {
			continue
		}
		sessions, err := SessionsOn(t, server.ID, onServer[server.ID]...)
		for i, r := range records {
			switch at := slices.IndexFunc(sessions, func(s *clusterpb.Session) bool { return s.Player == r.PlayerID }); {
			case at >= 0:
				found[i].State, found[i].Server = stateOf(sessions[at].Connected), &server.ID
			case err != nil && r.ServerID == server.ID:
				found[i].State, found[i].Server = unknown, &server.ID
			}
		}
	}
	return found
}

func stateOf(connected bool) string {
	if connected {
		return online
	}
	return lingering
}

// AwaitPlayer calls a procedure that returns a row if there is a player with the name. It returns that
// row, or fails as [SuggestName] does.
func AwaitPlayer[R any](t *user.Turn, name string, stub queue.Stub[[]R]) (none R, _ error) {
	rows, err := user.Await(t, stub)
	if len(rows) > 0 {
		return rows[0], nil
	}
	return none, SuggestName(t, name, cmp.Or[error](err, procs.ErrNotFound))
}

// SuggestName rewords a NOT_FOUND to say that no account has the name, and to suggest a similar one.
// It returns any other error as it is.
func SuggestName(t *user.Turn, name string, err error) error {
	if packets.CodeOf(err) != packets.NotFound {
		return err
	}
	similar, _ := user.Await(t, procs.SimilarNames{NameKey: names.Key(name)}) // the error is of use without a suggestion too
	return packets.Errorf(packets.NotFound, "no player is named %.40q%s", name, didYouMean(name, similar))
}

// didYouMean returns the end of an error that names the candidate nearest to what
// was typed, or "" if none is near.
func didYouMean(typed string, candidates []string) string {
	nearest, edits := typo.Nearest(typed, candidates, names.Key)
	if edits > min(3, utf8.RuneCountInString(names.Key(typed))/3+1) {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}
