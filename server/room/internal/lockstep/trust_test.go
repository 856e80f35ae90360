package lockstep_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/server/room/internal/lockstep"
)

func TestASeatedPlayerReplaysALongMatchWithNoDonor(t *testing.T) {
	s := newSim(t, 1)
	s.seats = 2
	bob := s.players(2)[1]
	s.run(5 * 60 * frameRate)
	present, began := bob.Status().Confirmed, s.now
	s.start(bob, false)
	s.until("Bob has caught up", func() bool { return bob.Status().Confirmed > present })
	if took := s.now.Sub(began); took > 20*time.Second {
		t.Errorf("five minutes took %v to replay", took)
	}
	s.run(10 * frameRate)
	s.equal("donations and desyncs", len(s.donations)+len(s.desyncs), 0)
}

func TestASeatedPlayerGetsASnapshotOnceTheLogIsFull(t *testing.T) {
	s := newSim(t, 2)
	s.seats, s.loss = 3, 0
	all := s.players(3)
	for _, p := range all {
		p.steady = true
	}
	for frame := range 25 * 60 * frameRate {
		for _, p := range all {
			p.input = []byte{byte(frame)}
		}
		s.run(1)
	}
	cy := all[2]
	s.start(cy, false)
	s.until("Cy plays", func() bool { return cy.Status().Playing })
	s.equal("donations", s.donations, []donation{{all[0].id, lockstep.Given}})
}
