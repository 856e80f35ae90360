package user

import (
	"cmp"
	"slices"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user/internal/deepcopy"
	"github.com/lamina-mmo/lamina/packets"
)

// These limit one player's unsaved calls, and the bytes of their arguments. The calls are saved at
// once when they reach a quarter of either limit, so only an outage reaches the limit itself.
const (
	maxSaves     = 8192
	maxSaveBytes = 4 << 20
)

// writeBehind holds a player's deferred calls, in the order made.
type writeBehind struct {
	saves  []*save
	bytes  int
	timer  *timer // until the next save is due
	posted bool   // the turn that saves is in the mailbox, or runs
	failed bool   // the last such turn found the database away
}

// A save is one deferred call.
type save struct {
	routine   string
	statement queue.Statement
	scan      func(queue.Rows) error
	bytes     int
	key       queue.WriteKey

	subject  any  // if not nil, a later save of the same routine and subject replaces it
	separate bool // the player's other writes need not wait for it
	resent   bool // an earlier run of its request may have stored it
	doubtful bool // an earlier try may have stored it
	tries    tries
}

// SaveLater is for state that changes too often to commit each time. It never waits. The
// call is made, with the arguments as they are now, within the user.write_behind setting,
// before the player's next other write, and before the player leaves. Every call is made,
// in order, even if the turn then fails; use [SaveLatest] where only the last one matters.
//
// A crash loses what has not been saved, so never use it for things of value. If the
// database is away for so long that 8,192 calls or 4 MiB wait, the turn ends here with UNAVAILABLE.
func SaveLater[R any](t *Turn, stub queue.Stub[R]) {
	s := newSave(t, stub)
	if t.retry != nil && t.retry.repeats(s.statement) {
		return
	}
	if t.forRequest() { // so that a resend of the request does not make the call twice
		t.saves++
		s.key, s.resent = t.cause(), t.repeatsWrite()
		s.key.Index = childIndex(-1, t.saves)
	}
	t.putOff(s)
}

// SaveLatest is [SaveLater] for a call that overwrites one thing, such as a position. It
// replaces the player's unsaved call that has the same routine and the same key. The key
// says which thing that is, such as an item's id; pass the player's id if there is only one.
func SaveLatest[K comparable, R any](t *Turn, key K, stub queue.Stub[R]) {
	s := newSave(t, stub)
	s.subject = key
	t.putOff(s)
}

// SaveSeparately is [SaveLatest] for a framework row that no other write touches, so the player's
// other writes need not wait for it.
func SaveSeparately[R any](_ *Layer, t *Turn, stub queue.Stub[R]) {
	s := newSave(t, stub)
	s.subject, s.separate = struct{}{}, true
	t.putOff(s)
}

func newSave[R any](t *Turn, stub queue.Stub[R]) *save {
	s := &save{key: ownKey(t.mustPlayer(), t.layer.nextNumber()), scan: func(rows queue.Rows) error {
		_, err := stub.Scan(rows)
		return err
	}}
	s.routine, _ = stub.Routine()
	s.statement, s.bytes = deepcopy.WithSize[queue.Statement](stub)
	return s
}

func (t *Turn) putOff(s *save) {
	b := &t.player.behind
	if !s.separate && (len(b.saves) >= maxSaves || b.bytes >= maxSaveBytes) {
		panic(abort{errTooMuchUnsaved})
	}
	if s.subject != nil {
		if i := slices.IndexFunc(b.saves, func(old *save) bool { return old.subject == s.subject && old.routine == s.routine }); i >= 0 {
			b.remove(b.saves[i])
		}
	}
	t.deferred = t.deferred || !s.separate
	b.saves, b.bytes = append(b.saves, s), b.bytes+s.bytes
	t.job.handler.usesDatabase = t.job.handler.usesDatabase || s.subject == nil
	t.layer.scheduleSave(t.player)
}

func (b *writeBehind) remove(s *save) {
	if i := slices.Index(b.saves, s); i >= 0 {
		b.saves, b.bytes = slices.Delete(b.saves, i, i+1), b.bytes-s.bytes
	}
	if len(b.saves) == 0 && cap(b.saves) > 4 {
		b.saves = nil
	}
}

func (l *Layer) scheduleSave(p *player) {
	switch b := &p.behind; {
	case b.posted || len(b.saves) == 0 || p.phase > playing:
	case !b.failed && (len(b.saves) >= maxSaves/4 || b.bytes >= maxSaveBytes/4):
		l.postSave(p)
	case b.timer == nil:
		b.timer = l.after(l.cfg.WriteBehind, func() { l.postSave(p) })
	}
}

func (l *Layer) postSave(p *player) {
	b := &p.behind
	l.timers.stop(b.timer)
	if p.phase > playing {
		return
	}
	b.timer, b.posted = nil, true
	h := chore("write-behind", nil, func(t *Turn) error {
		err := t.contain((*Turn).saveBehind)
		b.posted, b.failed = false, err != nil
		l.scheduleSave(p)
		return err
	})
	h.savesBehind = true
	if slices.ContainsFunc(b.saves, func(s *save) bool { return !s.separate }) {
		l.postFirst(&p.mailbox, job{seq: noSeq, handler: h})
	} else { // The framework's own rows can wait for the requests of a player who is behind.
		l.post(&p.mailbox, &job{seq: noSeq, handler: h})
	}
}

// saveBehind makes all the deferred calls.
func (t *Turn) saveBehind() error { return t.saveEach(slices.Clone(t.player.behind.saves)) }

// saveAhead makes the deferred calls that must come before the write that the turn is about to make.
// If it fails, that write must not be made.
func (t *Turn) saveAhead() error {
	if t.player == nil {
		return nil
	}
	var ahead []*save
	for _, s := range t.player.behind.saves {
		if !s.separate {
			ahead = append(ahead, s)
		}
	}
	err := t.saveEach(ahead)
	if packets.CodeOf(err) == packets.OutcomeUnknown {
		return errUnsavedAhead // the doubt is about an earlier call, and not about this write
	}
	return err
}

// saveEach makes the calls in order. It stops at the first that fails but may succeed later, and keeps
// that call and the ones after it.
func (t *Turn) saveEach(saves []*save) error {
	p := t.player
	for i, s := range saves {
		err := t.save(s)
		if transient(err) {
			return err
		}
		p.behind.remove(s)
		if packets.CodeOf(err) == packets.Replaced {
			for _, doomed := range saves[i+1:] {
				p.behind.remove(doomed)
			}
			t.lostSave(s.routine, err)
			return nil
		}
		if err != nil {
			t.lostSave(s.routine, err)
		}
	}
	return nil
}

func (t *Turn) save(s *save) error {
	call := &queue.Call{Statement: s.statement, Scan: s.scan, Key: s.key}
	err := t.send(call, s.routine)
	if packets.CodeOf(err) == packets.StaleSeq && !s.resent && !s.doubtful {
		// The call has never run, but it has waited so long that its request's receipts are pruned. So it needs a new key.
		s.key = ownKey(t.player, t.layer.nextNumber())
		return t.save(s)
	}
	if s.resent && s.key.Seq == t.job.seq {
		o := outcomeOfCall(call)
		t.replayed, t.reused = t.replayed || o.replayed, t.reused || o.reused
	}
	if transient(err) {
		s.doubtful = s.doubtful || packets.CodeOf(err) == packets.OutcomeUnknown
		return cmp.Or(s.tries.giveUp(call), err)
	}
	return err
}
