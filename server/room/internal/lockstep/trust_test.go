package lockstep_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lockstep"
)

func TestASeatedPlayerReplaysALongMatchWithNoDonor(t *testing.T) {
	s := newSim(t, 1)
	s.seated = true
	bob := s.players(2)[1]
	s.run(5 * 60 * frameRate)
	present, began := bob.Status().Confirmed, s.now
	s.start(bob, false)
	s.until("Bob has caught up", func() bool { return bob.Status().Confirmed > present })
	if took := s.now.Sub(began); took > 20*time.Second {
		t.Errorf("five minutes took %v to replay", took)
	}
	s.run(10 * frameRate)
	s.equal("donations, desyncs and doubts", len(s.donations)+len(s.desyncs)+len(s.doubted), 0)
}

func TestASeatedPlayerWhoNeedsASnapshotIsDoubted(t *testing.T) {
	s := newSim(t, 2)
	s.seated, s.loss = true, 0
	all := s.players(3)
	for frame := range 25 * 60 * frameRate { // These frames fill the log.
		for _, p := range all {
			p.steady, p.input = true, []byte{byte(frame)}
		}
		s.run(1)
	}
	ann, bob, cy := all[0], all[1], all[2]
	s.start(cy, false)
	s.until("Cy plays", func() bool { return cy.Status().Playing })
	s.equal("donations", s.donations, []donation{{ann.id, lockstep.Given}})
	s.equal("the doubted", s.doubted, []int64{cy.id})

	// If Ann's refusal to give a snapshot only put Bob out, she could then report any result.
	s.remove(cy)
	s.run(60 * frameRate)
	ann.tamper = func(chunk *pb.CLGS_LOCKSTEP_CHUNK_NOT) { chunk.Id = 0 }
	s.start(bob, false)
	s.run(90 * frameRate)
	s.equal("the stranded", s.stranded, []int64{bob.id})
	s.equal("the doubted", s.doubted, []int64{cy.id, bob.id})
}

func TestASpectatorSetsNoChecksumsOfASeatedMatch(t *testing.T) {
	s := newSim(t, 3)
	s.seated = true
	fan := s.add(true)
	fan.errsAt, fan.astray = 10, true
	s.run(3 * frameRate)
	s.players(2)
	s.equal("the doubted", len(s.doubted), 0)
	s.equal("who has a desync", s.desyncs[0].Player, fan.id)
}

func TestASeatedMatchDoesNotBeginAnewWhileItsPlayersCanReplayIt(t *testing.T) {
	s := newSim(t, 4)
	s.seated = true
	all := s.players(2)
	s.run(70 * frameRate)
	present := all[0].Status().Confirmed
	all[0].frozen, all[1].frozen = true, true
	s.run(2 * frameRate)
	s.add(true)
	s.run(70 * frameRate)
	all[0].frozen, all[1].frozen = false, false
	s.until("the players go on", func() bool { return all[0].Status().Confirmed > present+10*frameRate })
	s.equal("restarts", s.restarts, 0)
}
