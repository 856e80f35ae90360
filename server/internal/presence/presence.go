// Package presence keeps the center told of who is on each shard. It runs in
// the user layer's turns.
package presence

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// reportPause is also the heartbeat by which the center knows that we live.
const reportPause = time.Second

// Register starts the reports. waiting counts the logins in the queue.
func Register(shard *engine.Shard, waiting func() int) {
	var known map[int64]struct{} // what the center has acknowledged; nil if unsure
	var changes uint64
	builtin.Registry(shard).Every(reportPause, func(t *user.Turn) error {
		report := &clusterpb.GSCS_PRESENCE_REQ{Server: shard.ID(), Fresh: known == nil, Waiting: uint32(waiting())}
		if report.Fresh {
			known = map[int64]struct{}{}
		}
		if report.Fresh || shard.Players.Changes() != changes {
			changes = shard.Players.Changes()
			report.Came, report.Gone = update(known, shard)
		}
		_, err := user.Ask(t, builtin.Center(), report)
		if err != nil {
			known = nil
		}
		return err
	})
}

// update makes known the shard's players.
func update(known map[int64]struct{}, shard *engine.Shard) (came, gone []int64) {
	for id := range known {
		if _, still := shard.Players.Get(id); !still {
			gone = append(gone, id)
			delete(known, id)
		}
	}
	for stay := range shard.Players.All {
		if _, told := known[stay.Player]; !told {
			came, known[stay.Player] = append(came, stay.Player), struct{}{}
		}
	}
	return came, gone
}
