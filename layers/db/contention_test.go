package db

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// shareOfTurns runs batches of writes, 60 ms each, for a minute. Of those that do not begin during turns, one in every
// period collides. It returns the share of the batches that began during turns.
func shareOfTurns(t *testing.T, period int) float64 {
	t.Helper()
	const batches = 1000
	s, now := newSchedule(2), time.Now()
	s.idle = []*worker{{}, {}}
	free := 0
	for range batches {
		s.add(&job{kind: write, key: queue.WriteKey{Player: 1}, routine: &routine{}})
		b, wait := s.nextBatch(now)
		if b == nil {
			t.Fatalf("a batch with none before it had to wait for %v", wait)
		}
		if !b.serial {
			b.contended = free%period == 0
			free++
		}
		now = now.Add(60 * time.Millisecond)
		s.release(b, now)
	}
	return float64(batches-free) / batches
}

func TestAChanceCollisionMakesBatchesTakeTurnsOnlyBriefly(t *testing.T) {
	if share := shareOfTurns(t, 30); share == 0 || share > 0.1 {
		t.Errorf("%.0f%% of the batches took turns", 100*share)
	}
}

func TestBatchesThatKeepCollidingNearlyAlwaysTakeTurns(t *testing.T) {
	if share := shareOfTurns(t, 3); share < 0.9 {
		t.Errorf("%.0f%% of the batches took turns", 100*share)
	}
}

func TestDuringTurnsABatchOvertakesOnlyOneThatIsStuck(t *testing.T) {
	s, now := newSchedule(2), time.Now()
	s.idle = []*worker{{}, {}}
	start := func(player int64) (*batch, time.Duration) {
		s.add(&job{kind: write, key: queue.WriteKey{Player: player}, routine: &routine{}})
		return s.nextBatch(now)
	}
	collided, _ := start(1)
	collided.contended = true
	s.release(collided, now)
	if b, _ := start(2); b == nil {
		t.Fatal("the first batch of the turns did not start")
	}
	if b, wait := start(3); b != nil || wait != stuckAfter {
		t.Fatalf("beside a running batch, %+v started, or had to wait for %v", b, wait)
	}
	if b, _ := s.nextBatch(now.Add(stuckAfter)); b == nil {
		t.Error("no batch overtook the one that is stuck")
	}
}
