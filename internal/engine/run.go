package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/sched"
)

// Run steps every shard by the real clock until ctx ends, and then has every
// player leave. It fails, naming them, if some are not saved within StopTimeout.
// It also stops, and fails, if this node cannot share the cluster with one that was there first.
func (s *Shard) Run(ctx context.Context) error {
	defer s.Close()
	ctx, s.stop.cancel = context.WithCancel(ctx)
	defer s.stop.cancel()
	// A shard that has saved its players goes on, as the others may still need it.
	var saving, running sync.WaitGroup
	end := make(chan struct{})
	for _, shard := range s.shards {
		saving.Add(1)
		running.Go(func() { shard.loop(ctx.Done(), sync.OnceFunc(saving.Done), end) })
		if s.cfg.Watchdog > 0 {
			running.Go(func() { shard.watch.Watch(s.cfg.Watchdog, s.cfg.Log, end) })
		}
	}
	saving.Wait()
	close(end)
	running.Wait()
	return errors.Join(s.Cluster.Conflict(), s.Unsaved())
}

func (s *Shard) loop(stop <-chan struct{}, saved func(), end <-chan struct{}) {
	alarm := time.AfterFunc(time.Hour, s.bell.Ring)
	defer alarm.Stop()
	ended := false
	go func() {
		<-stop
		s.tasks.PutReserved(s.Stop)
		<-end
		s.tasks.PutReserved(func() { ended = true })
	}()
	var alarmAt time.Time
	var deadline *sched.Timer
	for ; ; <-s.bell {
		next := s.Step(time.Now())
		if s.stop.closing && deadline == nil {
			deadline = s.clock.After(s.cfg.StopTimeout, saved)
			next = s.clock.Next()
		}
		switch {
		case ended:
			return
		case s.Stopped():
			saved()
		}
		if !next.Equal(alarmAt) {
			alarmAt = next
			alarm.Reset(time.Until(next))
		}
	}
}
