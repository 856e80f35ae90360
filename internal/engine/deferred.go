package engine

import (
	"cmp"
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/deepcopy"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// deferredWrites is a player's deferred calls, and when they will be made.
type deferredWrites struct {
	writes.Deferred
	timer  *sched.Timer // until the next save is due
	posted bool         // the turn that saves is in the mailbox, or runs
	failed bool         // the last such turn found the database away
}

// SaveLater defers a call of the turn's player.
func SaveLater[R any](t *Turn, stub queue.Stub[R]) {
	s := newSave(t, stub)
	if t.retry != nil && t.retry.Repeats(s.Statement) {
		return
	}
	if t.forRequest() { // so that a resend of the request does not make the call twice
		t.saves++
		s.Key, s.Resent = t.cause(), t.repeatsWrite()
		s.Key.Index = writes.ChildIndex(-1, t.saves)
	}
	t.deferSave(s)
}

// SaveLatest defers a call, in place of the player's unsaved call that has the same routine and subject.
func SaveLatest[R any](t *Turn, subject any, stub queue.Stub[R]) {
	s := newSave(t, stub)
	s.Subject = subject
	t.deferSave(s)
}

// SaveSeparately is [SaveLatest] for a framework row that no other write touches, so the player's
// other writes need not wait for it.
func SaveSeparately[R any](t *Turn, stub queue.Stub[R]) {
	s := newSave(t, stub)
	s.Subject, s.Separate = struct{}{}, true
	t.deferSave(s)
}

func newSave[R any](t *Turn, stub queue.Stub[R]) *writes.Save {
	s := &writes.Save{Key: ownKey(t.mustPlayer(), t.shard.nextNumber()), Scan: func(rows queue.Rows) error {
		_, err := stub.Scan(rows)
		return err
	}}
	s.Routine, _ = stub.Routine()
	s.Statement, s.Bytes = deepcopy.WithSize[queue.Statement](stub)
	return s
}

func (t *Turn) deferSave(s *writes.Save) {
	if !t.player.deferred.Add(s) {
		panic(abort{refusal: errTooMuchUnsaved})
	}
	t.writes.Deferred = t.writes.Deferred || !s.Separate
	t.item.handler.usesDatabase = t.item.handler.usesDatabase || s.Subject == nil
	t.player.scheduleSave()
}

func (p *player) scheduleSave() {
	switch d := &p.deferred; {
	case d.posted || len(d.Saves) == 0 || p.phase > playing:
	case !d.failed && d.Urgent():
		p.postSave()
	case d.timer == nil:
		d.timer = p.shard.clock.After(p.shard.cfg.WriteBehind, p.postSave)
	}
}

func (p *player) postSave() {
	d := &p.deferred
	p.shard.clock.Stop(d.timer)
	if p.phase > playing {
		return
	}
	d.timer, d.posted = nil, true
	it := choreItem("write-behind", nil, func(t *Turn) error {
		err := t.contain((*Turn).saveDeferred)
		d.posted, d.failed = false, err != nil
		p.scheduleSave()
		return err
	})
	it.handler.savesDeferred = true
	if slices.ContainsFunc(d.Saves, func(s *writes.Save) bool { return !s.Separate }) {
		p.mailbox.postFirst(it)
	} else { // The framework's own rows can wait for the requests of a player who is behind.
		p.mailbox.post(it)
	}
}

// saveDeferred makes all the deferred calls.
func (t *Turn) saveDeferred() error { return t.saveEach(slices.Clone(t.player.deferred.Saves)) }

// saveAhead makes the deferred calls that must come before the write that the turn is about to make.
// If it fails, that write must not be made.
func (t *Turn) saveAhead() error {
	if t.player == nil {
		return nil
	}
	err := t.saveEach(t.player.deferred.Ordered())
	if packets.CodeOf(err) == packets.OutcomeUnknown {
		return errUnsavedAhead // the doubt is about an earlier call, and not about this write
	}
	return err
}

// saveEach makes the calls in order. It stops at the first that fails but may succeed later, and keeps
// that call and the ones after it.
func (t *Turn) saveEach(saves []*writes.Save) error {
	d := &t.player.deferred
	for i, s := range saves {
		err := t.save(s)
		if writes.Transient(err) {
			return err
		}
		d.Remove(s)
		if err != nil {
			t.lostSave(s.Routine, err)
		}
		if packets.CodeOf(err) == packets.Replaced { // the database would refuse all the others too
			for _, doomed := range saves[i+1:] {
				d.Remove(doomed)
				t.shard.stats.LostSaves++
			}
			return nil
		}
	}
	return nil
}

func (t *Turn) save(s *writes.Save) error {
	call := &queue.Call{Statement: s.Statement, Scan: s.Scan, Key: s.Key}
	err := t.callDatabase(call, s.Routine)
	if packets.CodeOf(err) == packets.StaleSeq && !s.Resent && !s.Doubtful {
		// The call has never run, but it has waited so long that its request's receipts are pruned. So it needs a new key.
		s.Key = ownKey(t.player, t.shard.nextNumber())
		return t.save(s)
	}
	if s.Resent && s.Key.Seq == t.item.seq {
		o := writes.OutcomeOf(call)
		t.writes.Replayed, t.writes.Reused = t.writes.Replayed || o.Replayed, t.writes.Reused || o.Reused
	}
	if writes.Transient(err) {
		s.Doubtful = s.Doubtful || packets.CodeOf(err) == packets.OutcomeUnknown
		return cmp.Or(s.Tries.GiveUp(call), err)
	}
	return err
}
