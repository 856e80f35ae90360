package user

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Run steps every shard by the real clock until ctx ends, and then has every
// player leave. It fails, naming them, if some are not saved within StopTimeout.
// It also stops, and fails, if this member cannot share the cluster with one that was there first.
func (l *Layer) Run(ctx context.Context) error {
	defer l.Close()
	ctx, l.cancel = context.WithCancel(ctx)
	defer l.cancel()
	// A shard that has saved its players goes on, as the others may still need it.
	var saving, running sync.WaitGroup
	end := make(chan struct{})
	for _, shard := range l.shards {
		saving.Add(1)
		running.Go(func() { shard.loop(ctx.Done(), sync.OnceFunc(saving.Done), end) })
		if l.cfg.Watchdog > 0 {
			running.Go(func() { shard.watchdog(end) })
		}
	}
	saving.Wait()
	close(end)
	running.Wait()
	return errors.Join(l.conflict, l.unsaved())
}

func (l *Layer) loop(stop <-chan struct{}, saved func(), end <-chan struct{}) {
	alarm := time.AfterFunc(time.Hour, l.bell.Ring)
	defer alarm.Stop()
	ended := false
	go func() {
		<-stop
		l.tasks.PutReserved(l.Stop)
		<-end
		l.tasks.PutReserved(func() { ended = true })
	}()
	var alarmAt time.Time
	var deadline *timer
	for ; ; <-l.bell {
		next := l.Step(time.Now())
		if l.stopping && deadline == nil {
			deadline = l.after(l.cfg.StopTimeout, saved)
			next = l.timers.next()
		}
		switch {
		case ended:
			return
		case l.Stopped():
			saved()
		}
		if !next.Equal(alarmAt) {
			alarmAt = next
			alarm.Reset(time.Until(next))
		}
	}
}
