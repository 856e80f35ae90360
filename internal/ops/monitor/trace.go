package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	usualTrace   = time.Minute
	longestTrace = 10 * time.Minute
	maxNameBytes = 200
	// askPatience keeps a server that has just died from holding up the others' answers.
	askPatience = time.Second
	// followWait is how long a reader who has seen every event waits for another.
	followWait = time.Second
	timeFormat = "2006-01-02T15:04:05.000000Z"
)

var errBadName = errors.New("that cannot be a player's name")

func couldBeName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && utf8.ValidString(name)
}

// askServers returns the game servers' answers by id, and the failures of those
// that gave none. NOT_FOUND is neither.
func askServers[Ack packets.Packet](t *user.Turn, req packets.Request[Ack]) (acks map[string]Ack, failures error) {
	acks = map[string]Ack{}
	for _, m := range builtin.LiveServers(t) {
		if ack, err := user.Ask(t, user.Server(m.ID).Within(askPatience), req); err == nil {
			acks[m.ID] = ack
		} else if packets.CodeOf(err) != packets.NotFound {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", m.ID, err))
		}
	}
	return acks, failures
}

func startTrace(t *user.Turn, name string, duration *time.Duration) (string, error) {
	d := *cmp.Or(duration, new(usualTrace))
	if !couldBeName(name) {
		return "", errBadName
	}
	if d != 0 && d < time.Millisecond || d > longestTrace {
		return "", fmt.Errorf("a trace lasts from 1ms to %v, and 0s ends it", longestTrace)
	}
	acks, failures := askServers(t, &clusterpb.GSGS_TRACE_REQ{Name: name, DurationMs: d.Milliseconds()})
	for server, ack := range acks {
		if ack.Here {
			return fmt.Sprintf("tracing %s, who is on %s, for %v", name, server, d), nil
		}
	}
	switch {
	case failures != nil || len(acks) == 0:
		return "", cmp.Or(failures, errors.New("no game server is in reach"))
	case d == 0:
		return "the trace has ended", nil
	}
	return fmt.Sprintf("%s is not online; tracing any login under that name for %v", name, d), nil
}

type eventRow struct {
	Time    string
	Server  string
	Layer   string
	Event   string
	Packet  string
	Seq     *int64
	Outcome string
}

// traced waits a moment for an event, if it is given a time. It returns nil once
// the trace has ended and has nothing later, which ends a loop that follows it.
func (m *monitor) traced(ctx context.Context, name string, after *string) (*[]eventRow, error) {
	if !couldBeName(name) {
		return nil, errBadName
	}
	req := &clusterpb.GSGS_TRACED_REQ{Name: name}
	if after != nil && *after != "" {
		at, err := time.Parse(time.RFC3339Nano, *after)
		if err != nil {
			return nil, errors.New(`after must be the time of an event, or "" for the start`)
		}
		req.AfterUs = at.UnixMicro()
	}
	return builtin.Do(ctx, m.shard, func(t *user.Turn) (*[]eventRow, error) {
		rows, running, err := gather(t, req)
		if after != nil && len(rows) == 0 && running {
			m.awaitEvent(t, req)
			rows, running, err = gather(t, req)
		}
		if err != nil || after != nil && len(rows) == 0 && !running {
			return nil, err
		}
		return &rows, nil
	})
}

// awaitEvent waits until any server has an event that req asks for, or followWait has passed.
func (m *monitor) awaitEvent(t *user.Turn, req *clusterpb.GSGS_TRACED_REQ) {
	var answered user.Signal
	found, waiting := false, &clusterpb.GSGS_TRACED_REQ{Name: req.Name, AfterUs: req.AfterUs, Wait: true}
	for _, server := range builtin.LiveServers(t) {
		m.shard.Spawn("players.traced", builtin.Func(func(t *user.Turn) error {
			ack, _ := user.Ask(t, user.Server(server.ID).Within(followWait+askPatience), waiting)
			found = found || len(ack.GetEvents()) > 0
			answered.Raise()
			return nil
		}))
	}
	answered.Wait(t, followWait, func() bool { return found })
}

// gather merges the events that each server has.
func gather(t *user.Turn, req *clusterpb.GSGS_TRACED_REQ) (rows []eventRow, running bool, _ error) {
	acks, failures := askServers(t, req)
	if len(acks) == 0 {
		return nil, false, cmp.Or(failures, fmt.Errorf("there is no trace of %s; players.trace starts one", req.Name))
	}
	rows = []eventRow{}
	for server, ack := range acks {
		running = running || ack.Running
		for _, e := range ack.Events {
			row := eventRow{time.UnixMicro(e.AtUs).UTC().Format(timeFormat), server, e.Layer, e.Event, e.Packet, nil, e.Outcome}
			if e.Seq != queue.NoSeq {
				row.Seq = &e.Seq
			}
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b eventRow) int { return cmp.Compare(a.Time, b.Time) })
	return rows, running, nil
}
