package user

import (
	"cmp"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// A phase is a part of a player's stay. They come in this order.
type phase uint8

const (
	loading phase = iota
	playing       // connected, or lingering after a drop
	leaving
	gone
)

// A player is an account that is live on this layer.
type player struct {
	assembly.Login
	nameKey string
	badge   *assembly.Login // a copy that never changes, for the watchdog
	exit    *exit           // set once it leaves
	mailbox mailbox

	conn   *connection // nil while the player lingers
	linger *timer      // ends the stay

	phase        phase
	continuation assembly.Continuation // of the resume that brought it here, if one did
	doubtful     bool                  // one of its writes may still be on its way to a commit

	states []any // by the features' slots
	loaded featureSet
	stale  featureSet
	timers []*Timer

	requests requests
	pushes   pushes
	received receivedIDs

	channels []string
	ignored  []int64  // sorted
	arrival  *arrival // set for a moment after it has moved in

	behind writeBehind

	luggage map[string][]byte // from its last server, and then for its next

	trace *queue.Trace // nil unless an operator follows it
}

// The roll finds the layer's players.
type roll struct {
	byID      map[int64]*player
	byName    map[string]*player
	all       map[*player]struct{}    // also those that were fenced, and still have a turn to finish
	lingering int                     // how many wait for a resume
	changes   uint64                  // in who is playing
	online    int                     // how many have a connection
	traces    map[string]*queue.Trace // by name key, also of players who are not here
	channels  map[string]map[int64]*player
	moved     recent[identity, time.Time] // when a player was last on its way to its next stay
	unsaved   []*player                   // left during a stop, with a save that failed for good
	evicted   recent[int64, int64]        // the epoch, by player, that must not enter after all
}

func newRoll() roll {
	return roll{
		byID: map[int64]*player{}, byName: map[string]*player{}, all: map[*player]struct{}{},
		channels: map[string]map[int64]*player{}, traces: map[string]*queue.Trace{},
	}
}

func (r *roll) add(p *player) {
	p.nameKey = names.Key(p.Name)
	p.badge, p.trace = new(p.Login), cmp.Or(p.trace, r.traces[p.nameKey])
	r.byID[p.Player], r.byName[p.nameKey], r.all[p] = p, p, struct{}{}
	r.moved.delete(identity{id: p.Player}) // it has arrived
	r.moved.delete(identity{nameKey: p.nameKey})
}

// unlist makes p impossible to find. A newer stay of the same account is left alone.
func (r *roll) unlist(p *player) {
	if r.byID[p.Player] == p {
		delete(r.byID, p.Player)
	}
	if r.byName[p.nameKey] == p {
		delete(r.byName, p.nameKey)
	}
}

// find returns a player, unless it is leaving.
func (r *roll) find(who identity) *player {
	p := r.byID[who.id]
	if who.id == 0 {
		p = r.byName[who.nameKey]
	}
	if p == nil || p.phase > playing {
		return nil
	}
	return p
}

// attach makes c the connection of a player that has none, and sends it the pushes that are kept.
func (l *Layer) attach(p *player, c *connection) {
	l.stopLingering(p)
	p.conn, c.player = c, p
	p.pushes.connected(l.uptime())
	l.roll.online++
	if p.traced() {
		l.tap(p)
	}
	o := l.outputFor(c.id)
	o.Logins = append(o.Logins, queue.Login{Conn: c.id, HighestSeq: p.requests.highest})
	l.writeFrames(c, p.pushes.kept.frames())
	l.catchUp(p)
}

// detach parts p from its connection, which has closed.
func (l *Layer) detach(p *player) {
	p.conn.player, p.conn = nil, nil
	l.roll.online--
	l.startLingering(p)
}

func (l *Layer) startLingering(p *player) {
	if p.phase != playing || p.conn != nil || p.linger != nil {
		return
	}
	l.roll.lingering++
	l.offerSeat(p)
	var mine *timer
	mine = l.after(l.cfg.Linger, func() {
		// This goes behind the requests that the client sent before it dropped.
		l.post(&p.mailbox, &job{seq: noSeq, handler: chore("end of lingering", nil, func(*Turn) error {
			if p.linger == mine {
				l.leave(p, closeDropped)
			}
			return nil
		})})
	})
	p.linger = mine
}

func (l *Layer) stopLingering(p *player) {
	if p.linger != nil {
		l.timers.stop(p.linger)
		l.roll.lingering--
		l.keepSeat(p)
		p.linger = nil
	}
}
