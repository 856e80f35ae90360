package game

import (
	"time"

	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
)

// registerUpkeep prunes expired trades, and keeps the ledger's totals current, so that
// an audit reads only the latest entries. Servers that do so at once skip each other's rows.
func registerUpkeep(r *user.Registry) {
	r.Every(time.Minute, untilDone(procs.Prune{Most: 1000}))
	r.Every(30*time.Second, untilDone(procs.SumLedger{Most: 50_000}))
}

// untilDone returns a task that repeats a call for as long as the call reports that there is more to do.
func untilDone(step queue.Stub[bool]) func(*user.Turn) error {
	return func(t *user.Turn) error {
		for {
			if more, err := user.Await(t, step); !more {
				return err
			}
		}
	}
}
