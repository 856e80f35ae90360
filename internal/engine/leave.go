package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// savePause is the wait before a save is tried again.
const savePause = 250 * time.Millisecond

// An exit is what is known of a player that is leaving.
type exit struct {
	why        *packets.Error // what its client is told
	reason     LeaveReason
	broadcasts []uint64 // the ids of those heard here by then
	onGone     []func()

	mayLackChannel  bool          // a channel's packet may have been lost with its last connection
	redirected      bool          // its client was told to move, and is expected to read that connection to the end
	missedChannelAt time.Duration // when a channel first had a packet for it while it had no connection, or 0
}

// A LeaveReason says why a session ends. Package user explains each.
type LeaveReason string

// The reasons.
const (
	LeftByLogout   LeaveReason = "logout"
	LeftByTimeout  LeaveReason = "timeout"
	LeftByMove     LeaveReason = "move"
	LeftByNewLogin LeaveReason = "new login"
	LeftByShutdown LeaveReason = "shutdown"
	LeftByKick     LeaveReason = "kick"
)

func reasonOf(why *packets.Error) LeaveReason {
	switch {
	case why == closeDropped:
		return LeftByTimeout
	case why == nil:
	case why.Code == packets.LoggedOut:
		return LeftByLogout
	case queue.IsResumed(why):
		return LeftByMove
	case why.Code == packets.Replaced:
		return LeftByNewLogin
	case why.Code == packets.ShuttingDown:
		return LeftByShutdown
	}
	return LeftByKick
}

// Leave ends the session of the turn's player once this turn has ended.
func (t *Turn) Leave(why *packets.Error) { t.mustPlayer().leave(why) }

// Leaving returns why the turn's player is leaving, or "".
func (t *Turn) Leaving() LeaveReason {
	if exit := t.mustPlayer().exit; exit != nil {
		return exit.reason
	}
	return ""
}

// leave queues the player's last turn. Other players' messages, which were acknowledged,
// still run before it; the client's requests do not.
func (p *player) leave(why *packets.Error) {
	if p.phase > playing {
		return
	}
	loaded := p.phase == playing
	p.phase, p.exit = leaving, &exit{why: why, reason: reasonOf(why)}
	p.shard.Players.changes++
	p.stopLingering()
	p.timers.stopAll(nil)
	for _, it := range p.mailbox.takeAll() {
		if loaded && it.isMessage() {
			p.mailbox.post(&it)
		}
	}
	last := choreItem("leave", nil, p.lastTurn)
	last.handler.lastTurn = true
	p.mailbox.post(last)
}

// lastTurn closes the player's connection and saves it.
func (p *player) lastTurn(t *Turn) error {
	defer p.remove()
	s, pushes := p.shard, &p.memory.Pushes
	p.exit.redirected = p.conn != nil && s.clock.Uptime() < p.conn.movingUntil
	p.exit.mayLackChannel = pushes.MayLackChannel()
	if p.exit.reason == LeftByLogout && p.conn != nil {
		pushes.Acknowledge(pushes.Last()) // the client waits for the answer, which comes after these pushes
	}
	p.conn.hangUp(p.exit.why)
	p.exit.broadcasts = s.broadcasts.ids() // whatever the reason, an eviction may yet ask for them
	for _, f := range slices.Backward(s.registry.features) {
		if f.OnLeave != nil && p.hasLoaded(f) {
			t.persist("", (*Turn).saveDeferred)
			t.persist(f.Name, func(t *Turn) error { return t.refresh(f) })
			if p.isFresh(f) {
				t.persist(f.Name, f.OnLeave)
			}
		}
	}
	t.persist("", (*Turn).saveDeferred)
	return nil
}

// persist runs one step of a save, and retries it for as long as something that it needs is unavailable.
func (t *Turn) persist(feature string, step func(*Turn) error) {
	var err error
	t.Retry(savePause, func() bool {
		err = t.contain(step)
		return writes.Transient(err) && (t.actor == nil || !t.actor.doomed)
	})
	if err != nil && !t.shard.sched.Closed() {
		t.lostSave(feature, err)
	}
}

// lostSave reports that a part of the turn's player or actor will never be stored. part names a feature or a routine.
func (t *Turn) lostSave(part string, err error) {
	s := t.shard
	whose, message := fmt.Stringer(t.player), "a part of the player was not saved"
	if t.actor != nil {
		whose, message = t.actor, "an actor was not saved"
	}
	t.Log().Error().Err(err).Str("part", part).Msg(message)
	s.stats.LostSaves++
	if s.stats.Stopping {
		s.stop.unsaved = append(s.stop.unsaved, whose.String())
	}
}

// SaveTimeout returns how long a player may take to be saved, when another server is waiting for it.
func (s *Shard) SaveTimeout() time.Duration { return s.cfg.StopTimeout }

func (p *player) remove() {
	s := p.shard
	p.phase = gone
	p.timers.stopAll(nil)
	s.clock.Stop(p.deferred.timer)
	p.mailbox.takeAll()
	s.Players.unlist(p)
	s.Seats.recount(s)
	delete(s.Players.all, p)
	for _, channel := range slices.Clone(p.channels) {
		p.part(channel)
	}
	p.announceDebts()
	for _, fn := range p.exit.onGone {
		fn()
	}
}

// replacedBy returns the reason to end a session that has lost its player to a resume, or else to a new login.
func replacedBy(resume bool) *packets.Error {
	if resume {
		return queue.ErrResumed
	}
	return closeReplaced
}

// fence puts aside a player whose epoch has been overtaken. It may finish its
// turn, but the database refuses its writes.
func (p *player) fence(why *packets.Error) {
	p.leave(why)
	p.conn.hangUp(why)
	p.shard.Players.unlist(p)
	p.shard.Seats.recount(p.shard)
}

// Evict has a player leave, if it is here under this epoch or an earlier one,
// and waits until it is saved. After timeout it closes the connection and returns.
// moving says that the login goes on elsewhere. The result is then the handover for it, or nil.
func (t *Turn) Evict(id, epoch int64, why *packets.Error, moving bool, timeout time.Duration) (handover []byte) {
	t.mustWait()
	s := t.shard
	p := s.Players.byID[id]
	if p == nil || p.Epoch < epoch {
		// Its login may be on its way from the database to Enter.
		earlier, _ := s.Players.evicted.Get(id)
		s.Players.evicted.Put(id, max(earlier, epoch))
	}
	if p == nil || p.Epoch > epoch {
		return nil
	}
	p.leave(why)
	if moving && p.exit.why == why {
		p.exit.reason = LeftByMove
	}
	if why.Code == packets.Replaced {
		p.noteMove()
		defer p.noteMove()
	}
	deadline := s.clock.After(timeout, t.wake)
	p.exit.onGone = append(p.exit.onGone, func() {
		if s.clock.Stop(deadline) {
			t.wake()
		}
	})
	t.park("a player to leave", "")
	p.conn.hangUp(why)
	if !moving || p.phase != gone || p.Epoch != epoch {
		return nil
	}
	return p.handover()
}
