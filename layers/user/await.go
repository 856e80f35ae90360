package user

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user/internal/deepcopy"
	"github.com/lamina-mmo/lamina/packets"
)

// Await calls a stored procedure, and parks the turn until the call has
// committed or failed. Other players go on meanwhile; this player's next turn
// does not. The arguments are copied, so others may change them during the wait.
//
// A write belongs to the turn's player, and comes after the calls that the player has
// given to [SaveLater]. The database refuses it if the player has moved to another
// server, and runs it once however often the client resends the request. If the turn
// fails after a write, the client is told OUTCOME_UNKNOWN in place of the error.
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
	call := &queue.Call{Statement: s, Scan: scan}
	routine, readOnly := s.Routine()
	if readOnly {
		return t.send(call, routine)
	}
	var place int64
	call.Key, place = t.nextKey()
	if err := t.mayWrite(); err != nil {
		return err
	}
	if earlier := t.noteAt(place).made; earlier != nil && !reflect.DeepEqual(earlier, s) {
		// This write would get the earlier write's result, and be lost silently.
		return fmt.Errorf("%s did not run: an earlier try of Retry made a different write in its place", routine)
	}
	if err := t.saveAhead(); err != nil {
		return err
	}
	err := t.send(call, routine)
	if t.retry == nil {
		s = nil
	}
	t.noteWrite(place, outcomeOfCall(call), s)
	return err
}

// send parks the turn until the database layer has answered. In a player's last turn it waits for an
// outage to end, so that OnLeave does not have to run again and repeat exactly the same writes.
func (t *Turn) send(call *queue.Call, routine string) error {
	var tries tries
	for ; ; Sleep(t, savePause) {
		err := t.sendOnce(call, routine)
		if !transient(err) {
			return err
		}
		if !t.job.handler.lastTurn {
			if r := t.retry; r != nil {
				r.stalled = r.tries.giveUp(call) == nil
			}
			return err
		}
		if err := tries.giveUp(call); err != nil {
			return err
		}
	}
}

// tries tracks a call that is retried because it must not be lost.
type tries struct{ slow int }

// A call is given up after maxSlowTries tries that each kept PostgreSQL busy for slowTry and then failed.
const (
	slowTry      = time.Second
	maxSlowTries = 12
)

// giveUp is called after a try has failed with a transient error. It returns a permanent error if the
// call itself is at fault, because waiting for an outage to end would then not help.
func (r *tries) giveUp(call *queue.Call) error {
	if call.Cost >= slowTry {
		r.slow++
	}
	if r.slow >= maxSlowTries || call.Replayed && packets.CodeOf(call.Err) == packets.OutcomeUnknown {
		return errors.New("the call cannot succeed: " + call.Err.Error())
	}
	return nil
}

func (t *Turn) sendOnce(call *queue.Call, routine string) error {
	l := t.layer
	call.Reply, call.Waiter = l.results, t
	if t.player.traced() {
		call.Trace, call.TraceSeq = t.player.trace, t.job.seq
	}
	if !l.cfg.Calls.Put(call) {
		l.stats.Shed++
		call.Err, call.Cost, call.Replayed = errCallsFull, 0, false
		return call.Err
	}
	t.park(forDatabase, routine)
	l.watch.called(routine, l.watch.mark-t.co.wait.since)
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
		t.layer.leave(t.player, replacedBy(queue.IsResumed(err)))
	case packets.OutcomeUnknown:
		t.player.doubtful = true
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
