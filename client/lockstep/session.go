// Package lockstep is a Go client's side of a lockstep match, in which only inputs travel.
// A game supplies a [Game]. [Play] runs it in a room, [SyncTest] looks for non-determinism,
// and [Recording] replays a saved match.
//
// A [Match] owns one goroutine, and may be used from any. It drives a [Session], which holds the
// game's states, has no goroutine, clock or connection, and is for one goroutine at a time.
package lockstep

import (
	"bytes"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/chunks"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Status is how a session stands.
type Status struct {
	// Playing says that the player is in the match: it has caught up, and is no spectator.
	Playing bool
	// Confirmed is the last sealed frame played, and Frame the one shown, which may be predicted.
	Confirmed, Frame uint32
	// Rollbacks counts wrong guesses, Loads states taken from the server, and Refusals bad snapshots.
	Rollbacks, Loads, Refusals int
	// Desync is the last frame at which the server found this client's state wrong, or 0.
	Desync uint32
}

// A Session is one client's part in a match. Packets and time are passed in, from one goroutine at a time.
type Session struct {
	// OnConfirm, if set, follows each sealed frame. It is the place for what must not be rolled back.
	OnConfirm func(Frame, Game)

	rules   *pb.GSCL_LOCKSTEP_START_ACK
	newGame func(seed uint64) Game
	send    func(packets.Packet)
	status  Status

	offer    *pb.GSCL_LOCKSTEP_OFFER_NOT // the newest
	download *chunks.Download            // of its snapshot, while that is under way
	sync     uint32                      // of the offer that line began with

	line      *timeline // nil until the first state
	pace      pace
	checksums []uint32 // that the server may lack, up to the confirmed frame
	sentAt    time.Time

	donation donation
	ending   ending
}

// A donation is the snapshot that this client last made as a donor.
type donation struct {
	id, frame uint32
	data      []byte
}

// NewSession returns a session for the match that rules describe. send may lose packets.
func NewSession(now time.Time, rules *pb.GSCL_LOCKSTEP_START_ACK, newGame func(seed uint64) Game, send func(packets.Packet)) *Session {
	return &Session{rules: rules, newGame: newGame, send: send, pace: pace{rate: float64(rules.FrameRate), epoch: now, movedAt: now}}
}

// Restart returns the request to send after a rejoin.
func (s *Session) Restart() *pb.CLGS_LOCKSTEP_START_REQ {
	return &pb.CLGS_LOCKSTEP_START_REQ{Sync: s.offer.GetSync()}
}

// Game returns the state to show, or nil before the first has come. Do not change or keep it.
func (s *Session) Game() Game {
	if s.line == nil {
		return nil
	}
	game, _ := s.line.shown()
	return game
}

// Status returns how the session stands.
func (s *Session) Status() Status {
	status := s.status
	if s.line != nil {
		status.Playing, status.Confirmed = s.line.playing(), s.line.confirmed.Number
		_, status.Frame = s.line.shown()
	}
	return status
}

// Receive takes any of the server's lockstep pushes.
func (s *Session) Receive(p packets.Packet) {
	switch p := p.(type) {
	case *pb.GSCL_LOCKSTEP_OFFER_NOT:
		s.offered(p)
	case *pb.GSCL_LOCKSTEP_CHUNK_NOT:
		s.fetched(p)
	case *pb.GSCL_LOCKSTEP_FRAMES_NOT:
		s.sealed(p)
	case *pb.GSCL_LOCKSTEP_WANT_NOT:
		s.donate(p)
	}
}

// Advance predicts up to the present, and sends what is due. Call it at least once
// a frame. input is the state of the player's controls. An error is the game's own fault.
func (s *Session) Advance(now time.Time, input []byte) error {
	if len(input) > int(s.rules.InputBytes) {
		return fmt.Errorf("an input has %d bytes, and this kind of room takes %d", len(input), s.rules.InputBytes)
	}
	if s.download != nil {
		if want := s.download.Want(now); len(want) > 0 {
			s.send(&pb.CLGS_LOCKSTEP_WANT_NOT{Sync: s.offer.Sync, Chunks: want})
		}
	}
	line := s.line
	if line == nil {
		return nil
	}
	confirmed, made := line.confirmed.Number, len(line.inputs)
	if line.playing() {
		_, shown := line.shown()
		depth := int(s.pace.move(now, s.rules.InputDelay, shown, confirmed+s.rules.RollbackWindow) - confirmed)
		// At least one, so that a client that predicts nothing is still heard.
		for len(line.inputs) < max(1, depth+int(s.rules.InputDelay)) {
			line.inputs = append(line.inputs, bytes.Clone(input))
		}
		if err := line.predict(depth); err != nil {
			return err
		}
	}
	if len(line.inputs) > made || now.Sub(s.sentAt).Seconds()*s.pace.rate >= 0.75 {
		s.sentAt = now
		s.send(&pb.CLGS_LOCKSTEP_INPUT_NOT{Sync: s.sync, Confirmed: confirmed, Checksums: s.checksums, Inputs: line.inputs, Clock: s.pace.clock(now)})
	}
	return s.reportEnd(now)
}

func (s *Session) sealed(p *pb.GSCL_LOCKSTEP_FRAMES_NOT) {
	line := s.line
	if line == nil || p.Sync != s.sync || p.After > line.confirmed.Number {
		return
	}
	s.pace.echo(p.Clock, p.ClockFrame)
	if unheard := int(line.confirmed.Number - p.After); unheard < len(s.checksums) {
		s.checksums = s.checksums[len(s.checksums)-unheard:]
	}
	for changes := p.Changes; line.confirmed.Number < p.Through; {
		var change *pb.LockstepChange
		change, changes = cutChange(changes, line.confirmed.Number+1)
		if line.confirm(change) {
			s.status.Rollbacks++
		}
		s.checksums = append(s.checksums, line.sealed.Checksum())
		s.checkEnd()
		if s.OnConfirm != nil {
			s.OnConfirm(line.confirmed, line.sealed)
		}
	}
}

func (s *Session) offered(p *pb.GSCL_LOCKSTEP_OFFER_NOT) {
	switch {
	case p.Seed != s.rules.Seed:
	case p.Sync > s.offer.GetSync():
		s.offer, s.download = p, nil
		if p.Desync != 0 {
			s.status.Desync = p.Desync
		}
		if p.Frame == 0 {
			s.begin(s.newGame(p.Seed))
		} else {
			s.download = new(chunks.Download)
		}
	case p.Sync == s.offer.GetSync() && p.Sync != s.sync && s.download == nil:
		s.send(&pb.CLGS_LOCKSTEP_REFUSE_NOT{Sync: p.Sync})
	}
}

func (s *Session) fetched(p *pb.GSCL_LOCKSTEP_CHUNK_NOT) {
	if s.download == nil || p.Sync != s.offer.Sync || !s.download.Put(s.offer.Size, p.Index, p.Data) {
		return
	}
	snapshot, whole := s.download.Whole()
	if !whole {
		return
	}
	s.download = nil
	if game := s.newGame(s.rules.Seed); loads(game, snapshot, s.offer.Checksum) {
		s.begin(game)
		return
	}
	s.status.Refusals++
	s.send(&pb.CLGS_LOCKSTEP_REFUSE_NOT{Sync: p.Sync})
}

// loads reports whether another player's bytes give the right state. A panic counts as false.
func loads(game Game, snapshot []byte, checksum uint32) bool {
	defer func() { _ = recover() }()
	return game.Load(snapshot) == nil && game.Checksum() == checksum
}

// begin starts a new timeline at the offered frame. game holds the state of that frame.
func (s *Session) begin(game Game) {
	frame := Frame{Number: s.offer.Frame}
	for _, in := range s.offer.Inputs {
		frame.Inputs = append(frame.Inputs, Input{in.Player, in.Data})
	}
	s.line = &timeline{player: s.rules.Player, sealed: game, confirmed: frame, predicted: s.newGame(s.rules.Seed), stale: true}
	s.sync, s.checksums, s.ending = s.offer.Sync, nil, ending{}
	s.pace.echoed, s.pace.position = 0, 0
	s.status.Loads++
}

func (s *Session) donate(p *pb.GSCL_LOCKSTEP_WANT_NOT) {
	if s.line == nil || p.Id < s.donation.id {
		return
	}
	if p.Id > s.donation.id {
		s.donation = donation{p.Id, s.line.confirmed.Number, s.line.sealed.Save()}
	}
	for _, index := range p.Chunks {
		if data, ok := chunks.Cut(s.donation.data, index); ok {
			s.send(&pb.CLGS_LOCKSTEP_CHUNK_NOT{Id: p.Id, Index: index, Data: data, Frame: s.donation.frame, Size: uint32(len(s.donation.data))})
		}
	}
}
