package db

import (
	"slices"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// A clockedSchedule is a schedule under a clock that moves only when the test says so.
type clockedSchedule struct {
	schedule
	now time.Time
}

func newClockedSchedule() *clockedSchedule {
	s := &clockedSchedule{newSchedule(4), time.Now()}
	s.idle = []*worker{{}, {}, {}, {}}
	return s
}

// start offers one call, and returns its batch. It returns nil if the call would have to wait.
func (s *clockedSchedule) start(k kind) *batch {
	s.add(&job{kind: k, key: queue.WriteKey{Player: 1}, routine: &routine{}})
	b, _ := s.nextBatch(s.now)
	s.remove(func(*job) bool { return true })
	return b
}

// end ends batches, which have met a lock if blocked is set.
func (s *clockedSchedule) end(blocked bool, batches ...*batch) {
	for _, b := range batches {
		b.contended = blocked
		s.release(b, s.now)
	}
}

func (s *clockedSchedule) collide() { s.end(true, s.start(write), s.start(write), s.start(write)) }

// awaitEndOfTurns moves the clock until two batches can run side by side, and returns how long that took.
func (s *clockedSchedule) awaitEndOfTurns() time.Duration {
	for from := s.now; ; s.now = s.now.Add(10 * time.Millisecond) {
		first, second := s.start(write), s.start(write)
		if s.end(false, first); second != nil {
			s.end(false, second)
			return s.now.Sub(from)
		}
	}
}

func TestTurnsGrowWhileBatchesKeepCollidingAndShrinkAfterwards(t *testing.T) {
	s := newClockedSchedule()
	var turns []time.Duration
	for range 5 {
		s.collide()
		turns = append(turns, s.awaitEndOfTurns())
	}
	if !slices.IsSorted(turns) || turns[0] != shortestTurns || turns[4] != longestTurns {
		t.Errorf("collisions in a row caused turns of %v", turns)
	}
	for range 30 {
		s.end(false, s.start(write))
	}
	s.collide()
	if got := s.awaitEndOfTurns(); got != shortestTurns {
		t.Errorf("a collision after a calm time caused turns of %v", got)
	}
}

func TestLocksThatTurnsCannotAvoidCauseNoTurns(t *testing.T) {
	s := newClockedSchedule()
	s.end(true, s.start(write))
	s.end(true, s.start(read), s.start(read))
	if got := s.awaitEndOfTurns(); got != 0 {
		t.Errorf("a lone batch of writes and two of reads caused turns of %v", got)
	}
}

func TestABatchOvertakesOneThatIsStuckWithoutRenewingTheTurns(t *testing.T) {
	s := newClockedSchedule()
	s.collide()
	stuck := s.start(write)
	if s.now = s.now.Add(stuckAfter - 1); s.start(write) != nil {
		t.Fatal("a batch started beside one that was not yet stuck")
	}
	s.now = s.now.Add(1)
	next := s.start(write)
	if next == nil {
		t.Fatal("no batch overtook the one that is stuck")
	}
	s.end(true, stuck, next)
	if got := s.awaitEndOfTurns(); got != shortestTurns-stuckAfter {
		t.Errorf("the turns went on for %v", got)
	}
}
