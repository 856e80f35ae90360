package loadtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/internal/base/catalog"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Standard returns the scenario "standard", for the reference game. Each robot
// sends 2 requests a second: 70% pings, 20% HP updates, 8% whispers and 2% party
// operations. Besides, one world message a second goes to everybody.
//
// A robot with nobody to whisper to or to form a party with pings instead. In
// another game's binary the HP updates are pings too.
func Standard() Scenario {
	return Scenario{
		Name: "standard", Interval: 500 * time.Millisecond, Start: startStandard,
		Operations: []string{
			"ping", "update_hp", "whisper", "world", "party_invite", "party_join", "party_leave",
			whisperPush, worldPush, invitePush, rosterPush,
		},
	}
}

type action uint8

const (
	ping action = iota
	updateHP
	whisper
	party
)

// A robot goes round a deck of actions, so that the shares are exact.
const (
	deckSize     = 50
	hpCards      = 10
	whisperCards = 4

	// partnerDelay is the number of turns between the party actions of a pair:
	// time for one to be answered, yet short runs see both.
	partnerDelay = 3
)

// The reference game's rules.
const startHP, maxHP = 100, 1000

type standard struct {
	players []player
	chat    *chat
	random  *rand.Rand
}

type player struct {
	deck  []action
	turns int
	pair  *pair // nil for the odd one out
}

func startStandard(robots []*Robot) func(*Robot, time.Time) {
	random := rand.New(rand.NewPCG(1, 2)) // the same load in every run
	s := &standard{players: make([]player, len(robots)), chat: newChat(robots, random), random: random}
	for i, r := range robots {
		r.hp.Store(startHP)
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
		slices.Repeat([]action{updateHP}, hpCards),
		slices.Repeat([]action{whisper}, whisperCards),
		slices.Repeat([]action{ping}, deckSize-hpCards-whisperCards-1),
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
	case card == updateHP && catalog.HasReference():
		// Steps this large meet both limits within a run.
		changeHP(r, due, s.random.Int32N(maxHP+1)-maxHP/2)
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

func changeHP(r *Robot, due time.Time, delta int32) {
	Request(r, "update_hp", due, &gamepb.CLGS_UPDATE_HP_REQ{Delta: delta}, func(ack *gamepb.GSCL_UPDATE_HP_ACK, err error) error {
		if err != nil {
			return nil
		}
		before := r.hp.Swap(ack.Hp)
		if want := min(max(before+delta, 0), maxHP); ack.Hp != want {
			return fmt.Errorf("%d HP %+d gave %d, not %d", before, delta, ack.Hp, want)
		}
		return nil
	})
}
