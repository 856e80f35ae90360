package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// savePause is the wait before a save is tried again.
const savePause = 250 * time.Millisecond

// An exit is a player's leaving.
type exit struct {
	why        *packets.Error
	broadcasts []uint64 // the ids of those heard here by then
	onGone     []func()

	mayLackChannel  bool          // a channel's packet may have been lost with its last connection
	redirected      bool          // its client was told to move, and is expected to read that connection to the end
	missedChannelAt time.Duration // when a channel first had a packet for it while it had no connection, or 0
}

// Leave ends the stay of the turn's player once this turn has ended, and closes
// its connection with the given reason.
func (t *Turn) Leave(why *packets.Error) { t.layer.leave(t.mustPlayer(), why) }

// leave queues p's last turn. Other players' messages, which were acknowledged,
// still run before it; the client's requests do not.
func (l *Layer) leave(p *player, why *packets.Error) {
	if p.phase > playing {
		return
	}
	loaded := p.phase == playing
	p.phase, p.exit = leaving, &exit{why: why}
	l.roll.changes++
	l.stopLingering(p)
	l.stopTimers(p, nil)
	for _, j := range p.mailbox.takeAll() {
		if loaded && j.packet != nil && !j.fromClient {
			l.post(&p.mailbox, &j)
		}
	}
	last := chore("leave", nil, func(t *Turn) error {
		defer l.remove(p)
		p.exit.redirected = p.conn != nil && l.uptime() < p.conn.movingUntil
		p.exit.mayLackChannel = p.pushes.mayLackChannel()
		if why.Code == packets.LoggedOut && p.conn != nil {
			p.pushes.acknowledge(p.pushes.last) // the client waits for the answer, which comes after these pushes
		}
		l.hangUp(p.conn, why)
		p.exit.broadcasts = l.cluster.broadcasts.ids() // whatever the reason, an eviction may yet ask for them
		for _, f := range slices.Backward(l.registry.features) {
			if f.onLeave != nil && p.loaded&f.bit() != 0 {
				t.persist("", (*Turn).saveBehind)
				t.persist(f.name, func(t *Turn) error { return t.refresh(f) })
				if p.stale&f.bit() == 0 {
					t.persist(f.name, f.onLeave)
				}
			}
		}
		t.persist("", (*Turn).saveBehind)
		return nil
	})
	last.lastTurn = true
	l.post(&p.mailbox, &job{seq: noSeq, handler: last})
}

// persist runs one step of a save, and retries it for as long as something that it needs is unavailable.
func (t *Turn) persist(feature string, step func(*Turn) error) {
	var err error
	Retry(t, savePause, func() bool {
		err = t.contain(step)
		return transient(err)
	})
	if err != nil && !t.layer.closed {
		t.lostSave(feature, err)
	}
}

// lostSave reports that a part of the turn's player will never be stored. part names a feature or a routine.
func (t *Turn) lostSave(part string, err error) {
	l := t.layer
	t.Log().Error().Err(err).Str("part", part).Msg("a part of the player was not saved")
	if l.stats.LostSaves++; l.stats.Stopping {
		l.roll.unsaved = append(l.roll.unsaved, t.player)
	}
}

// SaveTimeout returns how long a player may take to be saved, when another server is waiting for it.
func (l *Layer) SaveTimeout() time.Duration { return l.cfg.StopTimeout }

func (l *Layer) remove(p *player) {
	p.phase = gone
	l.stopTimers(p, nil)
	l.timers.stop(p.behind.timer)
	p.mailbox.takeAll()
	l.roll.unlist(p)
	l.recount()
	delete(l.roll.all, p)
	for _, channel := range slices.Clone(p.channels) {
		l.roll.part(p, channel)
	}
	l.announceDebts(p.Player)
	for _, fn := range p.exit.onGone {
		fn()
	}
}

// replacedBy returns the reason to end a stay that has lost its player to a resume, or else to a new login.
func replacedBy(resume bool) *packets.Error {
	if resume {
		return queue.ErrResumed
	}
	return closeReplaced
}

// fence puts aside a player whose epoch has been overtaken. It may finish its
// turn, but the database refuses its writes.
func (l *Layer) fence(p *player, why *packets.Error) {
	l.leave(p, why)
	l.hangUp(p.conn, why)
	l.roll.unlist(p)
	l.recount()
}

// Evict has a player leave, if it is here under this epoch or an earlier one,
// and waits until it is saved. After patience it closes the connection and returns.
// Its result is for the [assembly.Resumption] of a login that goes on elsewhere, or nil.
func (l *Layer) Evict(t *Turn, id, epoch int64, why *packets.Error, patience time.Duration) (handover []byte) {
	t.mustWait()
	p := l.roll.byID[id]
	if p == nil || p.Epoch < epoch {
		// Its login may be on its way from the database to Enter.
		earlier, _ := l.roll.evicted.get(id)
		l.roll.evicted.put(id, max(earlier, epoch))
	}
	if p == nil || p.Epoch > epoch {
		return nil
	}
	l.leave(p, why)
	if why.Code == packets.Replaced {
		l.noteMove(p)
		defer l.noteMove(p)
	}
	impatient := l.after(patience, func() { l.wake(t) })
	p.exit.onGone = append(p.exit.onGone, func() {
		if l.timers.stop(impatient) {
			l.wake(t)
		}
	})
	t.park("a player to leave", "")
	l.hangUp(p.conn, why)
	if p.phase != gone || p.Epoch != epoch {
		return nil
	}
	return l.handover(p)
}
