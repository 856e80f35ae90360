package user

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// Await calls a stored procedure, and parks the turn until the call has
// committed or failed. Other players go on meanwhile; this player's next turn
// does not.
//
// A write belongs to the turn's player. The database refuses it if the player
// has moved to another server, and runs it once however often the client resends
// the request. For that, a handler must make the same writes in the same order
// each time that it runs; so decide in the procedure, not from memory.
func Await[R any](t *Turn, stub queue.Stub[R]) (R, error) {
	var result R
	err := t.await(stub, func(rows queue.Rows) (err error) {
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
	call := &queue.Call{Statement: s, Scan: scan}
	routine, readOnly := s.Routine()
	if !readOnly {
		call.Key = t.nextKey()
	}
	return t.send(call, routine)
}

func (t *Turn) send(call *queue.Call, routine string) error {
	l := t.layer
	call.Reply, call.Waiter = l.results, t
	if t.player.traced() {
		call.Trace, call.TraceSeq = t.player.trace, t.job.seq
	}
	if !l.cfg.Calls.Put(call) {
		l.stats.Shed++
		return errCallsFull
	}
	t.park(forDatabase, routine)
	l.watch.called(routine, l.watch.mark-t.co.wait.since)
	t.replayed = t.replayed || call.Replayed
	if call.Err != nil && t.player != nil {
		switch packets.CodeOf(call.Err) {
		case packets.Replaced:
			l.leave(t.player, closeReplaced)
		case packets.OutcomeUnknown:
			t.doubtful, t.player.doubtful = true, true
		}
	}
	return call.Err
}

// Retry calls try, with a pause between, for as long as it asks for another go.
// Each go makes its writes under the same keys, so that however many there were, a
// resent request finds its receipts.
func Retry(t *Turn, pause time.Duration, try func() (again bool)) {
	counter := &t.writes
	if t.player != nil && t.job.seq == noSeq {
		counter = &t.player.writes
	}
	for first := *counter; try(); *counter = first {
		Sleep(t, pause)
	}
}

// nextKey returns the key of the turn's next write.
func (t *Turn) nextKey() queue.WriteKey {
	p := t.player
	switch {
	case t.asker.GetOrigin().GetPlayer() != 0:
		o := t.asker.Origin
		t.writes++
		// Each Ask owns a block of indexes that the asking turn's own cannot reach.
		return queue.WriteKey{Player: o.Player, Epoch: o.Epoch, Login: o.Login, Seq: o.Seq, Index: -(o.Index<<20 + t.writes)}
	case p == nil:
		return queue.WriteKey{}
	case t.job.seq == noSeq:
		p.writes++
		// The count starts anew on each server, so the epoch stands for the login.
		return queue.WriteKey{Player: p.Player, Epoch: p.Epoch, Login: p.Epoch, Seq: noSeq, Index: p.writes}
	default:
		t.writes++
		return queue.WriteKey{Player: p.Player, Epoch: p.Epoch, Login: p.First, Seq: t.job.seq, Index: t.writes}
	}
}

// settle waits until no write of the player is in doubt.
func (t *Turn) settle() error {
	if !t.player.doubtful {
		return nil
	}
	p := t.player
	if err := t.send(&queue.Call{Key: queue.WriteKey{Player: p.Player, Epoch: p.Epoch, Login: p.Epoch, Seq: noSeq}}, "barrier"); err != nil {
		return err
	}
	p.doubtful = false
	return nil
}
