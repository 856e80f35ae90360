package engine

import (
	"fmt"

	"github.com/lamina-mmo/lamina/internal/engine/meter"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// A phase is a part of a player's session, or of an actor's time in memory. They come in this order.
type phase uint8

const (
	loading phase = iota
	playing       // for a player: connected, or lingering after a drop
	leaving
	gone
)

// A player is the session of an account that is live on this shard.
type player struct {
	session.Login
	shard   *Shard
	nameKey string
	badge   *meter.Player // for the watchdog
	exit    *exit         // set once it leaves
	mailbox mailbox

	conn    *connection         // nil while the player lingers
	version queue.ClientVersion // of its latest connection
	linger  *sched.Timer        // ends the session

	phase        phase
	continuation session.Continuation // of the resume that brought it here, if one did
	doubtful     bool                 // one of its writes may still be on its way to a commit

	states []any           // of features and session states, by their slots
	status []featureStatus // by feature
	timers timerList

	memory   session.Memory
	channels []string
	ignored  []int64  // sorted
	arrival  *arrival // set for a moment after it has moved in
	deferred deferredWrites

	trace *queue.Trace // nil unless an operator follows it
}

func (p *player) String() string { return fmt.Sprintf("%s (%d)", p.Name, p.Player) }

func (p *player) info() session.Info {
	info := session.Info{Login: p.Login, Confirmed: p.memory.Pushes.Confirmed(), Version: p.version}
	if p.conn != nil {
		info.Connected, info.Addr, info.Transport = true, p.conn.addr, p.conn.transport
	}
	return info
}

// runsAtOnce reports whether h may pass the player's mailbox. It may not while its feature is
// to be loaded, which would undo its work. Nor may it pass the packets that had to wait for that.
func (p *player) runsAtOnce(h *Handler) bool {
	return h.AtOnce && p.phase == playing && p.isFresh(h.Feature) && p.mailbox.heldUp == 0
}

// attach makes c the connection of a player that has none, and sends it the pushes that are kept.
func (p *player) attach(c *connection) {
	s := p.shard
	p.stopLingering()
	p.conn, c.player = c, p
	kept := p.memory.Pushes.Connected(s.clock.Uptime())
	s.Players.online++
	s.Players.changes++
	if p.traced() {
		p.tap()
	}
	o := s.out.of(c.id)
	o.Logins = append(o.Logins, queue.Login{Conn: c.id, HighestSeq: p.memory.Requests.Highest()})
	c.writeFrames(kept)
	s.broadcasts.catchUp(p)
}

// detach parts the player from its connection, which has closed.
func (p *player) detach() {
	p.conn.player, p.conn = nil, nil
	p.shard.Players.online--
	p.shard.Players.changes++
	p.startLingering()
}

func (p *player) startLingering() {
	if p.phase != playing || p.conn != nil || p.linger != nil {
		return
	}
	s := p.shard
	s.Players.lingering++
	s.Seats.offer(p)
	var mine *sched.Timer
	mine = s.clock.After(s.cfg.Linger, func() {
		// This goes behind the requests that the client sent before it dropped.
		p.mailbox.post(choreItem("end of lingering", nil, func(*Turn) error {
			if p.linger == mine {
				p.leave(closeDropped)
			}
			return nil
		}))
	})
	p.linger = mine
}

func (p *player) stopLingering() {
	if s := p.shard; p.linger != nil {
		s.clock.Stop(p.linger)
		s.Players.lingering--
		s.Seats.withdrawOffer(p)
		p.linger = nil
	}
}

// Push sends a GSCL notification to the turn's own client, and keeps it for a resume.
func (t *Turn) Push(p packets.Packet) {
	if info := p.PacketInfo(); info.Route != packets.GSCL || info.Kind != packets.NOT {
		panic("user: only a GSCL_..._NOT can be pushed, not " + info.Name)
	}
	t.mustPlayer().push(t.shard.out.draft(p, 0))
}

func (p *player) push(frame []byte) {
	frame = p.memory.Pushes.Add(frame)
	p.notePush(frame)
	p.conn.writeFrames(frame)
	if p.phase != loading { // until then nothing has been sent, so all must be kept
		p.memory.Pushes.Trim()
	}
}

// Login returns the session of the turn's player.
func (t *Turn) Login() session.Login { return t.mustPlayer().Login }

// Rename changes the name of the turn's player on this shard.
func (t *Turn) Rename(name string) {
	p, all := t.mustPlayer(), &t.shard.Players
	listed := all.byID[p.Player] == p
	all.unlist(p)
	p.Name = name
	if listed {
		all.add(p)
	}
}
