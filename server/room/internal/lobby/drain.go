package lobby

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

var errCutShort = packets.Errorf(packets.ShuttingDown, "the room's server is closing")

// Count returns how many rooms live on this shard. A room that has ended counts until the game has taken its result.
func (l *Lobby) Count() int { return len(l.rooms) + l.ending }

// AwaitNone parks the turn until no room lives on this shard, for at most timeout.
func (l *Lobby) AwaitNone(t *user.Turn, timeout time.Duration) {
	l.roomClosed.Wait(t, timeout, func() bool { return l.Count() == 0 })
}

// EndAll removes the members from every room on this shard, and closes the rooms. If the server is
// stopping, no room opens afterwards.
func (l *Lobby) EndAll(t *user.Turn, stopping bool) {
	defer l.Flush(t)
	l.closed = l.closed || stopping
	for _, r := range l.rooms {
		t.Log().Warn().Str("room", r.ID).Str("kind", r.kind.Name).Int("members", len(r.members)).Msg("a room was cut short, as its server drains")
		l.cfg.Metrics.cutShort.WithLabelValues(r.kind.Name).Inc()
		r.over = true
		clear(r.held)
		for len(r.members) > 0 {
			r.Expel(t, r.members[0], errCutShort)
		}
		r.closeIfEmpty(t)
	}
}
