package db

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

func TestLoginsDoNotSetThePaceOfPlayers(t *testing.T) {
	s, start := newSchedule(2), time.Now()
	s.idle = []*worker{{}, {}}
	add := func(players ...int64) {
		for _, player := range players {
			s.add(&job{kind: write, key: queue.WriteKey{Player: player}, routine: &routine{}})
		}
	}
	run := func(after time.Duration, want int) {
		t.Helper()
		got := 0
		if b, _ := s.nextBatch(start.Add(after)); b != nil {
			got = len(b.jobs)
			s.release(b, start.Add(after))
		}
		if got != want {
			t.Fatalf("after %v, %d calls started, want %d", after, got, want)
		}
	}
	// Under a light load, nothing waits for company.
	for range 2 {
		add(1, 2)
		run(0, 2)
	}
	s.owned.streaming, s.owned.arrivals = false, rate{4 * busyRate, start}
	add(-1, -2)
	run(0, 2)
	add(-3, 1, 2)
	run(0, 2) // the players', right behind the logins
	add(3, 4, 5)
	run(gatherFor-1, 0)
	run(gatherFor, 3)
	run(gatherUnownedFor-1, 0)
	run(gatherUnownedFor, 1)
}

func TestBatchesLeaveAConnectionToCallsThatRunAlone(t *testing.T) {
	s, now := newSchedule(1), time.Now()
	s.idle = []*worker{{}, {}}
	s.add(&job{kind: write, key: queue.WriteKey{Player: 1}, routine: &routine{}})
	s.add(&job{kind: read, routine: &routine{}})
	s.add(&job{kind: write, key: queue.WriteKey{Player: 2}, routine: &routine{}, alone: true})
	first, _ := s.nextBatch(now)
	second, _ := s.nextBatch(now)
	if first == nil || second == nil || !second.alone {
		t.Fatalf("the two connections went to %+v and %+v", first, second)
	}
}

func TestBatchesGatherForLongerWhileTheyWaitForTheMachine(t *testing.T) {
	for name, c := range map[string]struct{ quickest, usual, want time.Duration }{
		"a machine with room": {time.Millisecond, 2 * time.Millisecond, gatherFor},
		"a distant database":  {60 * time.Millisecond, 61 * time.Millisecond, gatherFor},
		"a crowded machine":   {time.Millisecond, 31 * time.Millisecond, maxStrain},
	} {
		s, now := newSchedule(1), time.Now()
		s.idle = []*worker{{}}
		add := func() {
			for player := range int64(2) {
				s.add(&job{kind: write, key: queue.WriteKey{Player: 1 + player}, routine: &routine{}})
			}
			s.owned.arrivals = rate{4 * busyRate, now}
		}
		for _, took := range []time.Duration{c.usual, c.usual, c.usual, c.usual, c.quickest} {
			now = now.Add(time.Second)
			add()
			b, _ := s.nextBatch(now)
			s.release(b, now.Add(took))
		}
		add()
		if b, wait := s.nextBatch(now); b != nil || wait != c.want {
			t.Errorf("with %s, the next batch starts after %v, want %v", name, wait, c.want)
		}
	}
}

func TestTheCallsOwnWorkDoesNotMakeBatchesGatherForLonger(t *testing.T) {
	s, now := newSchedule(1), time.Now()
	s.idle = []*worker{{}}
	heavy := &routine{trusted: true, price: price{usual: 5 * time.Millisecond}}
	add := func(calls int64) {
		for player := range calls {
			s.add(&job{kind: write, key: queue.WriteKey{Player: 1 + player}, routine: heavy})
		}
	}
	for _, calls := range []int64{4, 2, 5, 3, 4, 2} {
		now = now.Add(time.Second)
		add(calls)
		b, _ := s.nextBatch(now)
		for _, j := range b.jobs {
			j.attempt.ran = true
		}
		s.release(b, now.Add(time.Millisecond+time.Duration(calls)*heavy.price.usual))
	}
	add(1)
	if b, wait := s.nextBatch(now); b == nil {
		t.Errorf("the next batch starts after %v, want at once", wait)
	}
}

func TestTheCallsThatDidNotFitABatchDoNotWaitForACrowdedMachine(t *testing.T) {
	s, now := newSchedule(2), time.Now()
	s.idle = []*worker{{}, {}}
	s.owned.strain, s.owned.streaming = maxStrain, true
	for player := range int64(8) {
		s.add(&job{kind: write, key: queue.WriteKey{Player: 1 + player}, routine: &routine{}})
	}
	if first, _ := s.nextBatch(now); len(first.jobs) == 8 {
		t.Fatal("all calls of an untried routine went into one batch")
	}
	if second, wait := s.nextBatch(now); second == nil {
		t.Errorf("the other calls start after %v, want at once", wait)
	}
}

func TestQuickRefusalsDoNotMakeBatchesGatherForLonger(t *testing.T) {
	const roundTrip, refusalTime = 12 * time.Millisecond, 100 * time.Microsecond
	s, now := newSchedule(1), time.Now()
	s.idle = []*worker{{}}
	heavy := &routine{trusted: true, price: price{usual: 5 * time.Millisecond}}
	heavy.price.raised.add(refusalTime)
	add := func() {
		for player := range int64(2) {
			s.add(&job{kind: write, key: queue.WriteKey{Player: 1 + player}, routine: heavy})
		}
	}
	run := func(each time.Duration, outcome attempt) {
		now = now.Add(time.Second)
		add()
		b, _ := s.nextBatch(now)
		for _, j := range b.jobs {
			j.attempt = outcome
		}
		s.release(b, now.Add(roundTrip+2*each))
	}
	for range 5 {
		run(heavy.price.usual, attempt{ran: true})
	}
	// If these calls counted at their usual price, their round trip would seem much shorter than the others.
	run(refusalTime, attempt{ran: true, refused: true, atMost: refusalTime})
	add()
	if b, wait := s.nextBatch(now); b == nil {
		t.Errorf("the next batch starts after %v, want at once", wait)
	}
}
