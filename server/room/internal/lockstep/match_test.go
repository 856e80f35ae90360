package lockstep_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	client "github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/internal/replica/chunks"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lockstep"
)

func TestEightPlayersAgreeFor10000Frames(t *testing.T) {
	t.Parallel()
	s := newSim(t, 1)
	s.ballast = 100
	s.players(8)
	watcher := s.add(true)
	var joins, outages int
	for watcher.Status().Confirmed < 10_000 {
		p := s.peers[s.random.IntN(len(s.peers))]
		switch fate := s.random.IntN(3); {
		case p == watcher:
		case fate == 0: // it vanishes, and another takes its place
			p.frozen = true
			s.run(s.random.IntN(90))
			s.remove(p)
			s.add(false)
			joins++
		case fate == 1: // it loses its connection for a while
			p.frozen = true
			s.run(s.random.IntN(200))
			p.frozen = false
			s.match.Start(s.now, p.id, false, p.Restart())
			outages++
		default: // its program is started anew
			s.start(p, false)
		}
		s.run(s.random.IntN(200))
	}
	s.run(5 * frameRate)
	for _, p := range s.peers {
		at := p.Status()
		s.equal("playing", at.Playing, p != watcher)
		s.equal("players in the game", len(p.last.Inputs), 8)
		s.equal("up to date", at.Confirmed+window > watcher.Status().Confirmed, true)
	}
	s.equal("desyncs and restarts", len(s.desyncs)+s.restarts, 0)
	t.Logf("%d checksums compared; %d joins, %d outages, %d snapshots", s.compared, joins, outages, len(s.donations))
	if s.compared < 70_000 || joins < 10 || outages < 10 {
		t.Error("too little has happened")
	}

	s.match.End()
	recording, err := client.ReadRecording(bytes.NewReader(s.files[0]))
	if err != nil {
		t.Fatal(err)
	}
	game, err := recording.Replay(s.newGame(watcher))
	if err != nil {
		t.Fatal(err)
	}
	frames := len(slices.Collect(recording.Frames()))
	s.equal("the whole match is saved", frames >= 10_000, true)
	s.equal("the replay's last checksum", game.Checksum(), s.checksums[uint32(frames)])
}

func TestPredictionIsMendedByRollback(t *testing.T) {
	t.Parallel()
	s := newSim(t, 2)
	s.loss = 0
	all := s.players(3)
	a := all[0]
	for _, p := range all {
		p.steady, p.input = true, []byte{1}
	}
	s.run(2 * frameRate)
	before := a.Status()
	s.equal("it has rolled back", before.Rollbacks > 0, true)

	// While only its own input changes, all that it shows comes true.
	shown := map[uint32]uint32{}
	for i := range 300 {
		a.input = []byte{byte(i)}
		s.run(1)
		at := a.Status()
		shown[at.Frame] = a.Game().Checksum()
		s.equal("it is ahead", at.Frame > at.Confirmed, true)
	}
	s.run(frameRate)
	for frame, checksum := range shown {
		s.equal("a predicted checksum", checksum, s.checksums[frame])
	}
	s.equal("rollbacks", a.Status().Rollbacks, before.Rollbacks)
}

func TestAClientThatIsAheadSlowsDown(t *testing.T) {
	t.Parallel()
	s := newSim(t, 3)
	a := s.players(2)[0]
	ahead := a.Status().Frame - a.Status().Confirmed
	s.delay, s.jitter, s.loss = slice, 0, 0
	for range 10 * frameRate {
		before := a.Status().Frame
		s.run(4)
		s.equal("it goes on", a.Status().Frame > before, true)
	}
	if now := a.Status().Frame - a.Status().Confirmed; ahead < 8 || now > 2 {
		t.Errorf("it predicted %d frames on a slow link, and %d on a fast one", ahead, now)
	}
}

func TestInputsCountOnALinkSlowerThanTheWindow(t *testing.T) {
	t.Parallel()
	s := newSim(t, 4)
	all := s.players(2)
	s.delay, all[0].steady, all[0].input = 600*time.Millisecond, true, []byte("up")
	s.run(5 * frameRate)
	input, _ := all[1].inputOf(all[0])
	s.equal("its input", input, "up")
}

func TestAStalledPlayerStallsNobody(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ seconds, loads int }{{10, 1}, {70, 2}} { // within the log, and beyond it
		s := newSim(t, 5)
		all := s.players(2)
		a, stalled := all[0], all[1]
		stalled.steady, stalled.input = true, []byte("up")
		s.run(frameRate)
		stalled.frozen = true
		from := a.Status().Frame
		s.run(c.seconds * frameRate)
		if played := int(a.Status().Frame - from); played < c.seconds*frameRate-3 {
			t.Errorf("the other played %d frames in %d s", played, c.seconds)
		}
		input, present := a.inputOf(stalled)
		s.equal("it stays, with no input", present && input == "", true)

		stalled.frozen = false
		s.until("it plays again", func() bool { input, _ := a.inputOf(stalled); return input == "up" })
		s.equal("states loaded", stalled.Status().Loads, c.loads)
	}
}

func TestAllSeeADisconnectOnTheSameFrame(t *testing.T) {
	t.Parallel()
	s := newSim(t, 6)
	all := s.players(3)
	watcher := s.add(true)
	s.until("the spectator watches", func() bool { return watcher.Status().Confirmed > 0 })
	s.remove(all[1]) // its inputs for frames to come are at the server, or on their way
	s.run(3 * frameRate)
	frame := all[0].leftAt[all[1].id]
	s.equal("it has left", frame > 0, true)
	s.equal("the frames of leaving", []uint32{all[2].leftAt[all[1].id], watcher.leftAt[all[1].id]}, []uint32{frame, frame})
	s.equal("players in the game", len(watcher.last.Inputs), 2)
	s.equal("desyncs", len(s.desyncs), 0)
}

func TestADonorIsReplaced(t *testing.T) {
	t.Parallel()
	type chunk = pb.CLGS_LOCKSTEP_CHUNK_NOT
	for name, c := range map[string]struct {
		tamper func(*sim, *peer, *chunk)
		want   []lockstep.Outcome
	}{
		"leaves": {func(s *sim, p *peer, _ *chunk) { s.remove(p) }, []lockstep.Outcome{lockstep.Gone}},
		"stalls": {func(_ *sim, _ *peer, c *chunk) { c.Index %= 2 }, []lockstep.Outcome{lockstep.Stalled}},
		"lies": {func(_ *sim, _ *peer, c *chunk) {
			if c.Index == 0 {
				c.Data[0]++
			}
		}, []lockstep.Outcome{lockstep.Given, lockstep.Refused}},
		"sends garbage":          {func(_ *sim, _ *peer, c *chunk) { clear(c.Data) }, []lockstep.Outcome{lockstep.Given, lockstep.Refused}},
		"names a frame to come":  {func(_ *sim, _ *peer, c *chunk) { c.Frame += 1000 }, []lockstep.Outcome{lockstep.Refused}},
		"sends more than it may": {func(_ *sim, _ *peer, c *chunk) { c.Size = chunks.MaxSnapshot + 1 }, []lockstep.Outcome{lockstep.TooLarge}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, 7)
			s.ballast = 70_000
			all := s.players(3)
			best, next := all[2], all[1]
			best.cost, next.cost = -2, -1
			best.tamper = func(chunk *chunk) { c.tamper(s, best, chunk) }
			s.players(1)
			var want []donation
			for _, outcome := range c.want {
				want = append(want, donation{best.id, outcome})
			}
			s.equal("donations", s.donations, append(want, donation{next.id, lockstep.Given}))
			s.equal("desyncs", len(s.desyncs), 0)
		})
	}
}

func TestTheLargestSnapshotArrives(t *testing.T) {
	t.Parallel()
	s := newSim(t, 8)
	s.ballast = chunks.MaxSnapshot - 4
	donor := s.add(false)
	donor.steady = true
	s.run(3 * frameRate)
	newcomer, began := s.add(true), s.now
	s.until("it watches", func() bool { return newcomer.Status().Confirmed > 0 })
	s.equal("donations", s.donations, []donation{{donor.id, lockstep.Given}})
	t.Logf("it took %v", s.now.Sub(began))
}

func TestADesyncIsNamedAndMended(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		players, spectators int
		wrong               []int
	}{
		"the eldest of three":           {3, 0, []int{0}},
		"the younger of two":            {2, 0, []int{1}},
		"two spectators and one player": {1, 2, []int{1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, 9)
			for range c.players {
				s.players(1)
			}
			for range c.spectators {
				s.add(true)
			}
			s.run(5 * frameRate)
			frame := s.peers[0].Status().Frame + 2*frameRate
			for _, i := range c.wrong {
				s.peers[i].errsAt, s.peers[i].astray = frame, true
			}
			for _, i := range c.wrong {
				p := s.peers[i]
				s.until("it has another state", func() bool { return p.Status().Loads == 2 })
				p.astray = false
				s.equal("the frame that it was told", p.Status().Desync, frame)
				s.equal("it is named", slices.ContainsFunc(s.desyncs, func(d lockstep.Desync) bool {
					return d.Player == p.id && d.Frame == frame && d.Agreed == s.checksums[frame]
				}), true)
			}
			s.run(5 * frameRate)
			s.equal("desyncs", len(s.desyncs), len(c.wrong))
			for _, p := range s.peers {
				s.equal("it has played on", p.Status().Confirmed > frame+5*frameRate, true)
			}
		})
	}
}

func TestWhenNobodyHasTheState(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ seconds, restarts int }{"the log rebuilds it": {10, 0}, "the match begins anew": {70, 1}} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, 10)
			p := s.players(1)[0]
			s.run(c.seconds * frameRate)
			before := p.Status().Confirmed
			s.start(p, false)
			s.until("it plays", func() bool { return p.Status().Playing })
			s.run(3 * frameRate)
			s.equal("restarts", s.restarts, c.restarts)
			s.equal("saved matches", len(s.files), c.restarts)
			s.equal("it goes on from where it was", p.Status().Confirmed > before, c.restarts == 0)
		})
	}
}

func TestAMatchWaitsWhileAllAreAway(t *testing.T) {
	t.Parallel()
	s := newSim(t, 11)
	a := s.players(1)[0]
	s.run(70 * frameRate)
	a.frozen = true
	s.run(120 * frameRate)
	a.frozen = false
	s.run(frameRate)
	a.frozen = true
	s.run(2 * frameRate)
	newcomer := s.add(false)
	s.run(20 * frameRate)
	a.frozen = false
	s.until("the newcomer plays", func() bool { return newcomer.Status().Playing })
	s.equal("restarts", s.restarts, 0)
	s.equal("states that the first has loaded", a.Status().Loads, 1)
}

func TestAnIdlePlayerKeepsNobodyOutForGood(t *testing.T) {
	t.Parallel()
	for spectators, restarts := range []int{1, 0} { // a spectator has the state too
		s := newSim(t, 13)
		idle := s.players(1)[0]
		for range spectators {
			s.add(true)
		}
		s.run(70 * frameRate)
		idle.frozen = true
		s.run(2 * frameRate)
		newcomer := s.add(false)
		s.until("the newcomer plays", func() bool { return newcomer.Status().Playing })
		idle.frozen = false
		s.until("the other is back", func() bool { return idle.Status().Loads == 2 && idle.Status().Playing })
		s.run(3 * frameRate)
		s.equal("restarts", s.restarts, restarts)
		s.equal("desyncs", len(s.desyncs), 0)
	}
}

// Whatever one member sends, the majority plays on.
func FuzzAMembersPackets(f *testing.F) {
	f.Add(uint32(3), uint32(90), uint32(2), []byte{1, 2})
	f.Add(uint32(3), uint32(1<<32-1), uint32(1<<32-1), make([]byte, 300))
	f.Fuzz(func(t *testing.T, sync, frame, n uint32, data []byte) {
		s := newSim(t, 12)
		all := s.players(3)
		rogue := all[2]
		rogue.cost, rogue.frozen = -1, true
		newcomer := s.add(false)
		for i := range uint32(frameRate) {
			many := slices.Repeat([]uint32{n}, len(data))
			s.match.Receive(s.now, rogue.id, &pb.CLGS_LOCKSTEP_CHUNK_NOT{Id: sync + i%4, Index: n, Data: data, Frame: frame, Size: uint32(len(data))})
			s.match.Receive(s.now, rogue.id, &pb.CLGS_LOCKSTEP_INPUT_NOT{Sync: sync, Confirmed: frame + i, Checksums: many, Inputs: [][]byte{data}, Clock: n})
			s.match.Receive(s.now, rogue.id, &pb.CLGS_LOCKSTEP_WANT_NOT{Sync: sync + i%4, Chunks: many})
			s.match.Receive(s.now, rogue.id, &pb.CLGS_LOCKSTEP_REFUSE_NOT{Sync: sync + i%4})
			s.run(1)
		}
		s.until("a newcomer plays", func() bool { return newcomer.Status().Playing })
		for _, d := range s.desyncs {
			s.equal("who is out of sync", d.Player, rogue.id)
		}
	})
}
