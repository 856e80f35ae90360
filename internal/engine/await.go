package engine

import (
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/deepcopy"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// Await calls a stored procedure, and parks the turn until the call has committed or failed.
func Await[R any](t *Turn, stub queue.Stub[R]) (R, error) {
	var result R
	err := t.await(deepcopy.Of[queue.Statement](stub), func(rows queue.Rows) (err error) {
		result, err = stub.Scan(rows)
		return err
	})
	if err != nil {
		var none R
		return none, blameText(err)
	}
	return result, nil
}

func (t *Turn) await(s queue.Statement, scan func(queue.Rows) error) error {
	t.mustWait()
	if err := t.beforeCall(); err != nil {
		return err
	}
	call := &queue.Call{Statement: s, Scan: scan}
	routine, readOnly := s.Routine()
	if readOnly {
		return t.callDatabase(call, routine)
	}
	call.Key = t.nextKey()
	if call.Key.IsJob() {
		call.Key.Request = writes.DigestOf(s)
	}
	if err := t.mayWrite(); err != nil {
		return err
	}
	if t.writes.Conflicts(s) {
		// This write would get the earlier write's result, and be lost silently.
		return fmt.Errorf("%s did not run: an earlier try of Retry made a different write in its place", routine)
	}
	if err := t.saveAhead(); err != nil {
		return err
	}
	err := t.callDatabase(call, routine)
	if t.retry == nil {
		s = nil
	}
	t.writes.Add(writes.OutcomeOf(call), s)
	t.heedDeposed(err)
	return err
}

// nextKey counts a write of the turn, and returns its key.
func (t *Turn) nextKey() queue.WriteKey {
	key := t.writes.NextKey(t.cause())
	if t.actor != nil {
		key.Claim, key.AskerClaim = t.actor.epoch, key.Claim
	}
	return key
}

// beforeCall lets a placed actor get its claim before it calls the database or a server.
func (t *Turn) beforeCall() error {
	if t.actor == nil || t.actor.kind.BeforeCall == nil || t.detached {
		return nil
	}
	return t.Detached(func(t *Turn) error { return t.actor.kind.BeforeCall(t.actor.state, t) })
}

// heedDeposed handles the refusal of an actor's write whose claim is gone. The write may have run on another server.
func (t *Turn) heedDeposed(err error) {
	if t.actor == nil {
		return
	}
	if queue.IsExactly(err, queue.ErrDeposed) || !t.actor.kind.claimed() && queue.IsExactly(err, queue.ErrAskerDeposed) {
		t.actor.deposed()
	}
}

// mayWrite fails if the turn must make no further write.
func (t *Turn) mayWrite() error {
	switch {
	case t.writes.Reused:
		return session.ErrSeqReused
	case t.item.served == nil || t.detached:
		return nil
	case t.asker().ReadOnly:
		return errReadOnly
	case t.asker().Unsaved:
		return errUnsavedAhead
	case t.asker().Origin.GetPlayer() != 0 && t.shard.clock.Uptime() > t.item.served.Deadline:
		return errAskerGaveUp // the player has gone on, and this write would come after its later ones
	}
	return nil
}

// callDatabase parks the turn until the database layer has answered. In a player's or an actor's last turn it waits for an
// outage to end, so that OnLeave does not have to run again and repeat exactly the same writes.
func (t *Turn) callDatabase(call *queue.Call, routine string) error {
	var tries writes.Tries
	for ; ; t.Sleep(savePause) {
		err := t.callOnce(call, routine)
		if !writes.Transient(err) || queue.IsExactly(err, queue.ErrDeposed) {
			return err
		}
		if !t.item.handler.lastTurn {
			if r := t.retry; r != nil {
				r.Stalled = r.Tries.GiveUp(call) == nil
			}
			return err
		}
		if err := tries.GiveUp(call); err != nil {
			return err
		}
	}
}

func (t *Turn) callOnce(call *queue.Call, routine string) error {
	s := t.shard
	call.Reply, call.Waiter = s.results, t
	if t.player.traced() {
		call.Trace, call.TraceSeq = t.player.trace, t.item.seq
	}
	if !s.cfg.Calls.Put(call) {
		s.stats.Shed++
		call.Err, call.Cost, call.Replayed = errCallsFull, 0, false
		return call.Err
	}
	waited := t.park(forDatabase, routine)
	s.timings.Procedure(routine).Add(waited)
	t.spend(call.Cost)
	t.heed(call.Err)
	return call.Err
}

// heed handles the errors of a write that affect the whole player. The write may have run on another server.
func (t *Turn) heed(err error) {
	if err == nil || t.player == nil {
		return
	}
	switch packets.CodeOf(err) {
	case packets.Replaced:
		t.player.leave(replacedBy(queue.IsResumed(err)))
	case packets.OutcomeUnknown:
		t.player.doubtful = true
	}
}

// settle waits until no write of the player is in doubt.
func (t *Turn) settle() error {
	p := t.player
	if !p.doubtful {
		return nil
	}
	if err := t.callDatabase(&queue.Call{Key: ownKey(p, 0)}, "barrier"); err != nil {
		return err
	}
	p.doubtful = false
	return nil
}

// Retry calls try until it returns false, with a pause between the tries. A write that an earlier try
// has stored is not made again.
func (t *Turn) Retry(pause time.Duration, try func() (again bool)) {
	if t.retry == nil {
		t.retry = new(writes.Retry)
		defer func() { t.retry = nil }()
	}
	for count, repeated := t.writes.Count, t.retry.Repeated; try(); t.writes.Count, t.retry.Repeated = count, repeated {
		t.Sleep(pause)
	}
}

// An Errand is work for one player that is retried in separate turns, so that the player can play
// between the tries. Its writes take effect once, as they do within [Turn.Retry].
type Errand struct {
	retry            writes.Retry
	number, messages int64
	notes            *writes.Notes
}

// Try makes one try at an errand, in a turn that no request has caused.
// It reports whether the try found the database away, so that a later one may succeed.
func (t *Turn) Try(e *Errand, try func()) (stalled bool) {
	retry, count := t.retry, t.writes.Count
	swap := func() {
		t.number, e.number = e.number, t.number
		t.messages, e.messages = e.messages, t.messages
		t.writes.Notes, e.notes = e.notes, t.writes.Notes
	}
	swap()
	defer func() {
		swap()
		t.retry, t.writes.Count = retry, count
	}()
	t.retry, t.writes.Count, e.retry.Repeated, e.retry.Stalled = &e.retry, 0, 0, false
	try()
	return e.retry.Stalled
}
