package loadtest

import (
	"context"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	maxProcesses = 1000

	gatherPause = 100 * time.Millisecond
	// startSpread is more than the time between the first process's start of play
	// and the last one's. Servers hear each other's load twice a second.
	startSpread = 2 * time.Second
)

// A Process is one of several runs with the same options, on one cluster. Each
// begins to play once the cluster holds the robots of all, and they take turns
// at the world message. The zero value is a run on its own.
type Process struct {
	Number int // from 1
	Of     int
}

var alone = Process{Number: 1, Of: 1}

func (p Process) check() error {
	if p.Number < 1 || p.Number > p.Of || p.Of > maxProcesses {
		return fmt.Errorf("there is no process %d of %d: they are numbered from 1, and there may be %d", p.Number, p.Of, maxProcesses)
	}
	return nil
}

// gather waits for the other processes' robots, so that nobody's logins are in
// what is measured. If they stop coming, that is an error, and play begins.
func (r *run) gather(ctx context.Context) {
	if r.Process == alone {
		return
	}
	want := r.Robots * r.Process.Of
	r.progress.begin("gathering", int64(want))
	for most, grew := 0, time.Now(); ; {
		players, err := r.countPlayers(ctx)
		if players > most {
			most, grew = players, time.Now()
			r.progress.set(int64(min(most, want)))
		}
		switch {
		case players >= want || !wait.Pause(ctx, gatherPause):
			return
		case time.Since(grew) < r.Patience:
		case err != nil:
			r.tally.fail("gather", codeOf(err), "asking for the cluster's players: "+err.Error())
			return
		default:
			r.tally.fail("gather", codeTimeout, fmt.Sprintf("the cluster had %d of the %d robots of %d processes, and no more came for %v", most, want, r.Process.Of, r.Patience))
			return
		}
	}
}

func (r *run) countPlayers(ctx context.Context) (players int, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.Patience)
	defer cancel()
	list, err := client.Call(ctx, r.robots[0].Client, &pb.CLGS_SERVERS_REQ{})
	for _, server := range list.GetServers() {
		players += int(server.Players)
	}
	return players, err
}

// stayForOthers keeps this process's logouts out of the others' play.
func (r *run) stayForOthers(ctx context.Context) {
	if r.Process != alone {
		wait.Pause(ctx, startSpread)
	}
}
