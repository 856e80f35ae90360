package commands

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// maxFeatureBytes keeps the states of 64 features within the size of a message.
const maxFeatureBytes = 4 << 10

// An inspection is the result of players.inspect. A part that does not apply, or
// whose source is out of reach, is nil.
type inspection struct {
	ID       int64 `lua:"id,string"`
	Name     string
	State    string
	Account  *account
	Login    *login
	Party    *Party
	Features map[string]any
	Missing  []string // why parts could not be read
}

type account struct {
	Created      time.Time
	HasPassword  bool
	HasDeviceKey bool
	Resumable    bool // a resume token is alive
	BannedUntil  *string
	BanReason    *string
}

type login struct {
	Server        string
	Epoch         int64
	Address       *string
	Transport     *string
	ClientVersion *string
	Mailbox       int
	ParkedIn      *string
}

// A Party is how the console shows a party.
type Party struct {
	ID      int64 `lua:"id,string"`
	Leader  string
	Members []string
}

// PartyOf returns the party that a roster is of.
func PartyOf(r procs.Roster) Party {
	p := Party{ID: r.PartyID, Members: r.MemberNames}
	if i := slices.Index(r.MemberIDs, r.LeaderID); i >= 0 {
		p.Leader = r.MemberNames[i]
	}
	return p
}

func inspectPlayer(t *user.Turn, name string) (*inspection, error) {
	record, err := AwaitPlayer(t, name, procs.PlayerNamed{NameKey: names.Key(name)})
	switch {
	case packets.CodeOf(err) == packets.NotFound:
		return nil, err
	case err != nil:
		return inspectWithoutDatabase(t, name, err)
	}
	seen := &inspection{ID: record.PlayerID, Name: record.Name, State: offline}
	seen.addStored(t, record)
	if _, err := LiveServer(t, record.ServerID); err == nil {
		seen.addLive(t, record.ServerID)
	}
	return seen, nil
}

func inspectWithoutDatabase(t *user.Turn, name string, cause error) (*inspection, error) {
	where, err := user.Locate(t, user.Named(name))
	if err != nil {
		return nil, fmt.Errorf("%w, and the account cannot be read: %w", err, cause)
	}
	seen := &inspection{ID: where.Player, Name: where.Name, State: offline, Missing: []string{"account and party: " + cause.Error()}}
	seen.addLive(t, where.Server)
	return seen, nil
}

func (seen *inspection) addStored(t *user.Turn, r procs.PlayerRecord) {
	seen.Account = &account{
		Created: r.Created.UTC().Truncate(time.Second), HasPassword: r.HasPassword, HasDeviceKey: r.HasDeviceKey,
		Resumable: r.Resumable, BannedUntil: orNil(r.BannedUntil), BanReason: orNil(r.BanReason),
	}
	switch rosters, err := user.Await(t, procs.PartyRosters{PlayerIDs: []int64{r.PlayerID}}); {
	case err != nil:
		seen.Missing = append(seen.Missing, "party: "+err.Error())
	case len(rosters) > 0 && rosters[0].PartyID != 0:
		seen.Party = new(PartyOf(rosters[0]))
	}
}

func (seen *inspection) addLive(t *user.Turn, server string) {
	ack, err := ask(t, server, seen.ID, &clusterpb.GSGS_INSPECT_REQ{Player: seen.ID})
	if err == nil {
		err = json.Unmarshal(ack.Features, &seen.Features)
	}
	switch {
	case packets.CodeOf(err) == packets.NotFound:
	case err != nil:
		seen.State, seen.Missing = unknown, append(seen.Missing, "login and features: "+err.Error())
	default:
		seen.State = stateOf(ack.Session.GetConnected())
		seen.Login = &login{
			Server: server, Epoch: ack.Epoch, Address: orNil(ack.Session.GetAddress()), Transport: orNil(ack.Session.GetTransport()),
			ClientVersion: orNil(ack.Session.GetClientVersion()), Mailbox: int(ack.Mailbox), ParkedIn: orNil(ack.Parked),
		}
	}
}

func inspectionAsked(t *user.Turn, req *clusterpb.GSGS_INSPECT_REQ) (*clusterpb.GSGS_INSPECT_ACK, error) {
	seen, here := builtin.Turn(t).Shard().Players.Inspect(req.Player)
	if !here {
		return nil, packets.Errorf(packets.NotFound, "the player is not on this server")
	}
	for name, state := range seen.Features {
		switch text, err := json.Marshal(state); {
		case err != nil:
			seen.Features[name] = "cannot be shown: " + err.Error()
		case len(text) > maxFeatureBytes:
			seen.Features[name] = fmt.Sprintf("cannot be shown: it takes %d bytes, and the limit is %d", len(text), maxFeatureBytes)
		}
	}
	features, err := json.Marshal(seen.Features)
	return &clusterpb.GSGS_INSPECT_ACK{
		Session: packSession(seen.Info), Epoch: seen.Epoch, Mailbox: uint32(seen.Mailbox), Parked: seen.Parked, Features: features,
	}, err
}
