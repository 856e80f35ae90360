package lockstep_test

import (
	"testing"

	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestANewcomerWhoGetsNoStateIsToldSo(t *testing.T) {
	t.Parallel()
	s := newSim(t, 14)
	s.ballast = 100
	s.players(1)[0].tamper = func(c *pb.CLGS_LOCKSTEP_CHUNK_NOT) { clear(c.Data) }
	s.run(70 * frameRate)
	newcomer := s.add(false)
	s.run(85 * frameRate)
	s.equal("put out", s.stranded, []int64{newcomer.id})
}

func TestTheFirstBackFromAnOutageDoesNotDecideAlone(t *testing.T) {
	t.Parallel()
	s := newSim(t, 15)
	all := s.players(3)
	for _, p := range all {
		p.frozen = true
	}
	s.run(6 * frameRate)
	wrong := all[0]
	wrong.frozen, wrong.astray, wrong.errsAt = false, true, wrong.Status().Confirmed+frameRate
	s.run(2 * frameRate)
	all[1].frozen, all[2].frozen = false, false
	s.until("the desync is found", func() bool { return len(s.desyncs) > 0 })
	s.equal("who is named", s.desyncs[0].Player, wrong.id)
}
