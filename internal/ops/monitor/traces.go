package monitor

import (
	"cmp"
	"maps"
	"strconv"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/catalog"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	maxTraces = 16
	// keepTrace is how long a trace can be read after its end.
	keepTrace  = 10 * time.Minute
	sweepPause = 250 * time.Millisecond
)

// traces holds the traces on one game server. Each trace runs on every server, so that
// it covers a login or a move wherever that leads.
type traces struct {
	shard  *engine.Shard
	byName map[string]*trace // by name key
}

type trace struct {
	*queue.Trace
	until   time.Time
	running bool
}

func serveTraces(shard *engine.Shard) {
	all := &traces{shard: shard, byName: map[string]*trace{}}
	user.Serve(builtin.Registry(shard), all.start)
	user.Serve(builtin.Registry(shard), all.read)
	builtin.Registry(shard).Every(sweepPause, all.sweep)
}

func (all *traces) start(t *user.Turn, req *clusterpb.GSGS_TRACE_REQ) (*clusterpb.GSGS_TRACE_ACK, error) {
	key, ack := user.NameKey(req.Name), req.NewAck()
	switch {
	case req.DurationMs == 0:
		if tr := all.byName[key]; tr != nil && tr.running {
			all.end(t, key)
		}
	case all.byName[key] == nil && !all.makeRoom():
		return nil, packets.Errorf(packets.Busy, "%d traces are running already", maxTraces)
	default:
		tr := &trace{builtin.Turn(t).NewTrace(), t.Now().Add(time.Duration(req.DurationMs) * time.Millisecond), true}
		all.byName[key] = tr
		ack.Here = builtin.Turn(t).SetTrace(key, tr.Trace)
	}
	return ack, nil
}

func (all *traces) end(t *user.Turn, key string) {
	tr := all.byName[key]
	tr.End()
	tr.until, tr.running = t.Now(), false
	builtin.Turn(t).SetTrace(key, nil)
}

// makeRoom reports whether one more trace fits, if need be in the place of the one that ended first.
func (all *traces) makeRoom() bool {
	if len(all.byName) < maxTraces {
		return true
	}
	var oldest *trace
	for _, tr := range all.byName {
		if !tr.running && (oldest == nil || tr.until.Before(oldest.until)) {
			oldest = tr
		}
	}
	maps.DeleteFunc(all.byName, func(_ string, tr *trace) bool { return tr == oldest })
	return oldest != nil
}

func (all *traces) sweep(t *user.Turn) error {
	for key, tr := range all.byName {
		switch over := t.Now().Sub(tr.until); {
		case over >= 0 && tr.running:
			all.end(t, key)
		case over > keepTrace:
			delete(all.byName, key)
		}
	}
	return nil
}

func (all *traces) read(t *user.Turn, req *clusterpb.GSGS_TRACED_REQ) (*clusterpb.GSGS_TRACED_ACK, error) {
	tr := all.byName[user.NameKey(req.Name)]
	if tr == nil {
		return nil, packets.Errorf(packets.NotFound, "there is no such trace")
	}
	next, events := tr.Next(), tr.Events(time.UnixMicro(req.AfterUs))
	if req.Wait && tr.running && len(events) == 0 {
		builtin.Turn(t).Aside(func() {
			select {
			case <-next:
			case <-time.After(followWait):
			}
		})
		events = tr.Events(time.UnixMicro(req.AfterUs))
	}
	ack, names := &clusterpb.GSGS_TRACED_ACK{Running: tr.running}, all.packetNames()
	for _, e := range events {
		e.Packet = cmp.Or(e.Packet, names[e.ID], "packet "+strconv.Itoa(int(e.ID)))
		ack.Events = append(ack.Events, &clusterpb.TraceEvent{
			AtUs: e.At.UnixMicro(), Layer: e.Layer, Event: e.Event, Packet: e.Packet, Seq: e.Seq, Outcome: e.Outcome,
		})
	}
	return ack, nil
}

// packetNames returns the name of each packet in this program, as frames have only ids.
func (all *traces) packetNames() map[uint16]string {
	names := map[uint16]string{}
	for _, p := range catalog.Packets() {
		names[p.PacketInfo().ID] = p.PacketInfo().Name
	}
	for _, info := range all.shard.Registry().Switchable() {
		names[info.ID] = info.Name
	}
	return names
}
