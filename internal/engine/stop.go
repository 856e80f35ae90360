package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// A stop has three stages, and the shards begin each of them together:
//
//  1. Each shard runs the turn given to BeforeStop, while play goes on.
//  2. Every player leaves, and is saved. Their last turns may still need actors.
//  3. Every actor is unloaded.
type stopState struct {
	before  func(*Turn) error
	delays  []func() bool
	closing bool // the second stage has begun
	emptied bool // this shard has finished it
	done    bool // this shard has finished the third
	waiting int  // how many shards wait for the next stage; only the first shard counts them

	playersLeft bool // no shard has a player any more; the first shard tells the others
	inLastHook  bool

	deadline time.Time // StopTimeout after the second stage has begun
	unloadAt time.Time // when that stage stops waiting for messages; zero until they are all that it waits for

	unsaved []string // those that left during the stop, with a save that failed for good
	cancel  func()   // ends Run
}

// DelayStop keeps a stop from unloading the actors, and so from ending, for as long as busy returns true.
func (s *Shard) DelayStop(busy func() bool) { s.stop.delays = append(s.stop.delays, busy) }

// PlayersHaveLeft reports whether a stop has got so far that no shard of the server has a player.
func (s *Shard) PlayersHaveLeft() bool { return s.stop.playersLeft }

// AfterPlayers has a stop run fn on a goroutine of its own, once every player has left and before the actors are
// unloaded. The stop waits for it for as long as fn is told. Call it on the first shard.
func (s *Shard) AfterPlayers(fn func(left time.Duration)) {
	began, end := false, func() { s.stop.inLastHook = false }
	s.DelayStop(func() bool {
		if !began && s.PlayersHaveLeft() {
			began, s.stop.inLastHook = true, true
			// The actors get the other half of the time.
			left := s.stop.deadline.Sub(s.clock.Now()) / 2
			s.clock.After(left, end)
			go func() {
				defer s.tasks.PutReserved(end)
				fn(left)
			}()
		}
		return !began || s.stop.inLastHook
	})
}

// InLastHook reports whether a stop waits for the function given to [Shard.AfterPlayers], so that a fake clock can wait too.
func (s *Shard) InLastHook() bool { return s.stop.inLastHook }

// BeforeStop sets a turn that begins a stop. Play goes on until it returns,
// and only then does StopTimeout start.
func (s *Shard) BeforeStop(fn func(*Turn) error) { s.stop.before = fn }

// Stop runs the turn given to BeforeStop. Once every shard's has ended, they refuse
// further logins, and have every player leave.
func (s *Shard) Stop() {
	s.stats.Stopping = true
	s.Spawn("stop", func(t *Turn) error {
		defer s.whenAllAreReady(func(s *Shard) {
			s.stop.closing, s.stop.deadline = true, s.clock.Now().Add(s.cfg.StopTimeout)
			for p := range s.Players.all {
				p.leave(closeStopping)
			}
			for _, r := range s.Actors.redeliveries {
				r.hurry()
			}
		})
		if s.stop.before == nil {
			return nil
		}
		return s.stop.before(t)
	})
}

// whenAllAreReady runs next on every shard, once each of them has called it.
func (s *Shard) whenAllAreReady(next func(*Shard)) {
	first := s.First()
	s.Hand(first, func() {
		first.stop.waiting++
		if first.stop.waiting < len(s.shards) {
			return
		}
		first.stop.waiting = 0
		for _, shard := range s.shards {
			first.Hand(shard, func() { next(shard) })
		}
	})
}

// advanceStop follows each step from the second stage on.
func (s *Shard) advanceStop() {
	if s == s.First() && !s.stop.playersLeft && s.Seats.used() == len(s.Seats.held) {
		for _, shard := range s.shards {
			s.Hand(shard, func() { shard.stop.playersLeft = true })
		}
	}
	if !s.stop.emptied && s.readyToUnload() {
		s.stop.emptied = true
		s.whenAllAreReady(func(s *Shard) { s.Actors.closed = true })
	}
	if s.Actors.closed {
		s.Actors.tendAll()
		s.sched.RunReady()
		s.stop.done = s.Actors.Count() == 0 && (s.Actors.Claims == nil || !s.Actors.Claims.Busy())
	}
}

// readyToUnload reports whether the second stage is over. Messages that are still on their way may need an actor,
// so it waits for them. But actors that tick may go on sending more, so that wait gets only a third of the time that is left.
func (s *Shard) readyToUnload() bool {
	busy := false
	for _, delay := range s.stop.delays {
		busy = delay() || busy // Each is called, as some begin their work then.
	}
	if busy || len(s.Players.all) > 0 {
		return false
	}
	now := s.clock.Now()
	if s.stop.unloadAt.IsZero() {
		s.stop.unloadAt = now.Add(s.stop.deadline.Sub(now) / 3)
	}
	return s.delivered() || !now.Before(s.stop.unloadAt)
}

func (s *Shard) delivered() bool { return s.exchanges.Flushed() && len(s.Actors.redeliveries) == 0 }

// Stopped reports whether a Stop has saved every player and actor, and left no other node waiting.
func (s *Shard) Stopped() bool { return s.stop.done && s.serving == 0 && s.delivered() }

// StopIsOver reports whether a Stop has ended, or has run out of time.
func (s *Shard) StopIsOver() bool {
	return s.Stopped() || s.stop.closing && !s.clock.Now().Before(s.stop.deadline)
}

// Close abandons every shard's parked turns, and tells the cluster goodbye. No loop may be running.
func (s *Shard) Close() {
	for _, shard := range s.shards {
		shard.tasks.Close()
	}
	s.Cluster.Send(queue.ToAll, &clusterpb.Envelope{Kind: clusterpb.Envelope_GOODBYE})
	for _, shard := range s.shards {
		shard.out.flush(0)
		shard.sched.Close()
		select {
		case <-shard.closed:
		default:
			close(shard.closed)
		}
	}
}

// Unsaved returns an error that names whatever a stop has not saved.
func (s *Shard) Unsaved() error {
	var who []string
	for _, shard := range s.shards {
		who = slices.Concat(who, shard.stop.unsaved, shard.Actors.unsaved())
		for p := range shard.Players.all {
			who = append(who, p.String())
		}
	}
	if len(who) == 0 {
		return nil
	}
	slices.Sort(who)
	who = slices.Compact(who)
	return fmt.Errorf("stopped with %d unsaved: %s", len(who), strings.Join(who, ", "))
}
