package lobby

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
)

// repeatPause is how often the center is told of rooms that have not changed.
const repeatPause = time.Second

// directory is what the center has been told of this shard's rooms.
type directory struct {
	stale  bool
	sentAt time.Time
}

func (l *Lobby) report(t *user.Turn) error {
	d := &l.directory
	if !d.stale && (len(l.rooms) == 0 || t.Now().Sub(d.sentAt) < repeatPause) {
		return nil
	}
	d.stale, d.sentAt = false, t.Now()
	req := &clusterpb.GSCS_ROOMS_REQ{Shard: t.Shard(), MadeNs: t.Now().UnixNano()}
	for _, r := range l.rooms {
		if !r.hidden {
			req.Rooms = append(req.Rooms, &clusterpb.GSCS_ROOMS_REQ_Listing{Room: r.describe(), Players: r.players()})
		}
	}
	_, err := user.Ask(t, user.Center().Within(repeatPause/2), req)
	return err
}
