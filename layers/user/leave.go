package user

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

// savePause is the wait before a save is tried again.
const savePause = 250 * time.Millisecond

// Leave ends the stay of the turn's player once this turn has ended, and closes
// its connection with the given reason.
func (t *Turn) Leave(why *packets.Error) { t.layer.leave(t.mustPlayer(), why) }

// leave replaces all that waits for p with its last turn.
func (l *Layer) leave(p *player, why *packets.Error) {
	if p.phase > playing {
		return
	}
	p.phase = leaving
	l.stopLingering(p)
	l.stopTimers(p, nil)
	p.mailbox.takeAll()
	l.post(&p.mailbox, job{seq: noSeq, handler: chore("leave", nil, func(t *Turn) error {
		defer l.remove(p)
		l.hangUp(p.conn, why)
		for _, f := range slices.Backward(l.registry.features) {
			if f.onLeave != nil && p.states[f.index] != nil {
				t.persist((*Turn).saveBehind)
				t.persist(func(t *Turn) error { return t.refresh(f) })
				if p.stale&f.bit() == 0 {
					t.persist(f.onLeave)
				}
			}
		}
		t.persist((*Turn).saveBehind)
		return nil
	})})
}

// persist runs one step of a save, for as long as the database is merely away.
// Each try uses the same write keys, so what has been stored is not stored again.
func (t *Turn) persist(step func(*Turn) error) {
	for first := t.player.writes; ; t.player.writes = first {
		err := t.contain(step)
		if !transient(err) {
			if err != nil && packets.CodeOf(err) != packets.Replaced && !t.layer.closed {
				t.Log().Error().Err(err).Msg("a part of the player was not saved")
				t.layer.saveFailed(t.player)
			}
			return
		}
		Sleep(t, savePause)
	}
}

func (l *Layer) remove(p *player) {
	p.phase = gone
	l.stopTimers(p, nil)
	l.timers.stop(p.behind.timer)
	p.mailbox.takeAll()
	l.roll.unlist(p)
	delete(l.roll.all, p)
	for _, fn := range p.onGone {
		fn()
	}
}

// fence puts aside a player whose epoch has been overtaken. It may finish its
// turn, but the database refuses its writes.
func (l *Layer) fence(p *player) {
	l.leave(p, closeReplaced)
	l.hangUp(p.conn, closeReplaced)
	l.roll.unlist(p)
}

// Evict has a player leave, if it is here under this epoch or an earlier one,
// and waits until it is saved. After patience it closes the connection and returns.
func (l *Layer) Evict(t *Turn, id, epoch int64, why *packets.Error, patience time.Duration) {
	t.mustWait()
	p := l.roll.byID[id]
	if p == nil || p.Epoch < epoch {
		// Its login may be on its way from the database to Enter.
		earlier, _ := l.roll.evicted.get(id)
		l.roll.evicted.put(id, max(earlier, epoch))
	}
	if p == nil || p.Epoch > epoch {
		return
	}
	l.leave(p, why)
	impatient := l.after(patience, func() { l.wake(t) })
	p.onGone = append(p.onGone, func() {
		if l.timers.stop(impatient) {
			l.wake(t)
		}
	})
	t.park()
	l.hangUp(p.conn, why)
}

// Stop refuses further logins, and has every player leave.
func (l *Layer) Stop() {
	l.stopping = true
	for p := range l.roll.all {
		l.leave(p, closeStopping)
	}
}

// Stopped reports whether a Stop has saved every player and answered every member.
func (l *Layer) Stopped() bool {
	return l.stopping && len(l.roll.all) == 0 && l.cluster.serving == 0
}

// Close abandons the turns that are parked, and tells the cluster goodbye.
func (l *Layer) Close() {
	l.tasks.Close()
	l.mailAll(&clusterpb.Envelope{Kind: clusterpb.Envelope_GOODBYE})
	l.flushOutputs()
	l.scheduler.close()
}

// saveFailed notes, for the stop's report, that p left with something unsaved.
func (l *Layer) saveFailed(p *player) {
	if l.stopping {
		l.roll.unsaved = append(l.roll.unsaved, p)
	}
}

// unsaved returns an error that names the players that a stop has not saved.
func (l *Layer) unsaved() error {
	var who []string
	for _, p := range slices.AppendSeq(l.roll.unsaved, maps.Keys(l.roll.all)) {
		who = append(who, fmt.Sprintf("%s (%d)", p.Name, p.Player))
	}
	if len(who) == 0 {
		return nil
	}
	slices.Sort(who)
	who = slices.Compact(who)
	return fmt.Errorf("stopped with %d unsaved: %s", len(who), strings.Join(who, ", "))
}
