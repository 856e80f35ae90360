package loadtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A Write is a request of the game's that writes to the database.
type Write struct {
	// Turn makes the request with [Request], and checks its answer.
	Turn func(r *Robot, due time.Time)
	// Flood is such a request, for the flooders of [Hostile] to repeat.
	Flood packets.Packet
}

// Standard returns the scenario "standard". Each robot sends 2 requests a second: 70% pings,
// 20% the scenario's Write, 8% whispers and 2% party operations. Besides, one world message a
// second goes to everybody.
//
// A robot pings instead if there is no Write, or nobody to whisper to or to form a party with.
func Standard() Scenario {
	return Scenario{
		Name: "standard", Interval: 500 * time.Millisecond, Start: startStandard,
		Operations: []string{
			"ping", "whisper", "world", "party_invite", "party_join", "party_leave",
			whisperPush, worldPush, invitePush, rosterPush,
		},
	}
}

type action uint8

const (
	ping action = iota
	write
	whisper
	party
)

// A robot goes round a deck of actions, so that the shares are exact.
const (
	deckSize     = 50
	writeCards   = 10
	whisperCards = 4

	// partnerDelay is the number of turns between the party actions of a pair:
	// time for one to be answered, yet short runs see both.
	partnerDelay = 3
)

type standard struct {
	players []player
	chat    *chat
}

type player struct {
	deck  []action
	turns int
	pair  *pair // nil for the odd one out
}

func startStandard(robots []*Robot) func(*Robot, time.Time) {
	random := rand.New(rand.NewPCG(1, 2)) // the same load in every run
	s := &standard{players: make([]player, len(robots)), chat: newChat(robots, random)}
	for i := range robots {
		s.players[i] = player{deck: newDeck(random, (i/2+i%2*partnerDelay)%deckSize)}
		if i%2 == 1 {
			// Neighbours were dealt to different servers.
			p := newPair(robots[i-1], robots[i])
			s.players[i-1].pair, s.players[i].pair = p, p
		}
	}
	return s.turn
}

func newDeck(random *rand.Rand, partyAt int) []action {
	deck := slices.Concat(
		slices.Repeat([]action{write}, writeCards),
		slices.Repeat([]action{whisper}, whisperCards),
		slices.Repeat([]action{ping}, deckSize-writeCards-whisperCards-1),
	)
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return slices.Insert(deck, partyAt, party)
}

func (s *standard) turn(r *Robot, due time.Time) {
	s.chat.worldIfDue(due)
	p := &s.players[r.Index]
	card := p.deck[p.turns%deckSize]
	p.turns++
	switch {
	case card == write && r.run.Scenario.Write != nil:
		r.run.Scenario.Write.Turn(r, due)
	case card == whisper && len(s.players) > 1:
		s.chat.whisper(r, due)
	case card == party && p.pair != nil && p.pair.act(r, due):
	default:
		p.ping(r, due)
	}
}

func (p *player) ping(r *Robot, due time.Time) {
	// No two pings are alike, so an answer that reaches the wrong robot shows.
	payload := binary.BigEndian.AppendUint64(nil, uint64(r.Index)<<32|uint64(p.turns))
	Request(r, "ping", due, &pb.CLGS_PING_REQ{Payload: payload}, func(ack *pb.GSCL_PING_ACK, err error) error {
		if err == nil && !bytes.Equal(ack.Payload, payload) {
			return fmt.Errorf("sent %x and got %x", payload, ack.Payload)
		}
		return nil
	})
}
