// Package presence keeps the center told of who is on each shard. It runs in
// the user layer's turns.
package presence

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
)

// reportPause is also the heartbeat by which the center knows that we live.
const reportPause = time.Second

// Register starts the reports. waiting counts the logins in the queue.
func Register(l *user.Layer, waiting func() int) {
	var known map[int64]struct{} // what the center has acknowledged; nil if unsure
	l.Registry().Every(reportPause, func(t *user.Turn) error {
		report := &clusterpb.GSCS_PRESENCE_REQ{Server: l.Shard(), Fresh: known == nil, Waiting: uint32(waiting())}
		stays := l.Players()
		here := make(map[int64]struct{}, len(stays))
		for _, stay := range stays {
			here[stay.Player] = struct{}{}
			if _, told := known[stay.Player]; !told {
				report.Came = append(report.Came, stay.Player)
			}
		}
		for id := range known {
			if _, still := here[id]; !still {
				report.Gone = append(report.Gone, id)
			}
		}
		_, err := user.Ask(t, user.Center(), report)
		if known = here; err != nil {
			known = nil
		}
		return err
	})
}
