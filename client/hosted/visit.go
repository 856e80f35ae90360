package hosted

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// startTime is how long a host has to start a view.
	startTime = 2 * time.Second
	// entryPause is the least time between entries, because a host can make a guest enter again and again.
	entryPause = 100 * time.Millisecond
	// settleTime is how long a gate waits for the last waypoints to be confirmed.
	settleTime = time.Second
)

// A passage is a call of Gate.
type passage struct {
	gate    string
	outcome chan error
}

// A visit is the state of a guest's goroutine.
type visit struct {
	*Guest
	enteredAt time.Time
	failed    *pb.GSCL_HOSTED_ENTER_ACK // the last entry whose direct connection failed
	entry     *pb.GSCL_HOSTED_ENTER_ACK
	loading   bool // a gate is under way
}

func (g *Guest) run(started chan<- error) {
	v := &visit{Guest: g}
	defer v.stop()
	err := v.enter()
	for errors.Is(err, errNoStart) {
		err = v.enter()
	}
	started <- err
	if err != nil {
		return
	}
	for g.life.Err() == nil {
		select {
		case parcel := <-g.parcels:
			v.apply(parcel)
		case <-g.wake:
			if g.outdated() {
				v.reenter()
			}
		case <-v.direct.done():
			v.failed = v.entry
			v.reenter()
		case p := <-g.gates:
			p.outcome <- v.pass(p.gate)
		case <-g.room.Done():
			g.end(g.room.Err())
		case <-g.life.Done():
		}
	}
}

func (v *visit) apply(parcel *pb.CLCL_HOSTED_DOWN_NOT_Parcel) {
	if parcel.Snapshot != nil {
		v.feed.Snapshot(parcel.Snapshot)
	}
}

// stop ends the view.
func (v *visit) stop() {
	v.feed.Pause()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.direct.close()
	v.direct, v.status.Live, v.stale = nil, false, false
}

// reenter tries until there is a view, or the guest has ended.
func (v *visit) reenter() {
	for err := v.enter(); err != nil && v.life.Err() == nil; err = v.enter() {
		switch {
		case v.room.Err() != nil:
			v.end(v.room.Err())
		case errors.Is(err, errNoStart):
		default:
			if v.options.OnError != nil {
				v.options.OnError(err)
			}
			v.enteredAt = time.Now().Add(4 * entryPause)
		}
	}
}

func (v *visit) enter() error {
	v.stop()
	select {
	case <-time.After(time.Until(v.enteredAt.Add(entryPause))):
	case <-v.life.Done():
	}
	if err := errors.Join(v.Err(), v.room.Err()); err != nil {
		return err
	}
	v.enteredAt = time.Now()
	ack, err := client.Call(v.life, v.client, &pb.CLGS_HOSTED_ENTER_REQ{Direct: v.options.Direct})
	switch {
	case err != nil:
		return err
	case ack.Room != v.room.ID():
		return packets.Errorf(packets.Unavailable, "the player is between rooms")
	}
	v.progress(0.75)
	var direct *directConn
	// After one failure, the server relays for the rest of the term.
	v.entry = ack
	if ack.Ticket != nil && (v.failed.GetRoom() != ack.Room || v.failed.Term != ack.Term) {
		if direct, err = dial(v.life, ack, v.receive); err != nil {
			v.failed = ack
		}
	}
	v.mu.Lock()
	v.direct, v.status = direct, Status{Term: ack.Term, Host: ack.Host, Direct: direct != nil}
	v.mu.Unlock()
	return v.start(ack.Zone)
}

// start asks the host for the view. Of its answer only the position is believed: the map
// and the classes are the server's.
func (v *visit) start(zone *pb.GSCL_ZONE_NOT) error {
	again, limit := time.Tick(mapactor.TickTime), time.After(startTime)
	for v.send(&pb.CLCL_HOSTED_UP_NOT{Start: zone.View}, false); !v.outdated(); {
		select {
		case parcel := <-v.parcels:
			if parcel.Start.GetView() == zone.View {
				zone.X, zone.Y = parcel.Start.X, parcel.Start.Y
				v.feed.Start(zone)
				v.apply(parcel)
				v.mu.Lock()
				v.status.Live = true
				v.mu.Unlock()
				return nil
			}
		case <-again:
			v.send(&pb.CLCL_HOSTED_UP_NOT{Start: zone.View}, false)
		case <-v.direct.done():
			v.failed = v.entry
			return errNoStart
		case <-limit:
			v.failed = v.entry
			return errNoStart
		case <-v.life.Done():
			return v.Err()
		}
	}
	return errNoStart
}

// pass goes through a gate. Whatever comes of it, the avatar is on one map afterwards.
func (v *visit) pass(gate string) error {
	// The request goes to the server, and could overtake the last steps on their way to the host.
	ctx, cancel := context.WithTimeout(v.life, settleTime)
	defer cancel()
	for !v.feed.Settled() && ctx.Err() == nil {
		select {
		case parcel := <-v.parcels:
			v.apply(parcel)
		case <-ctx.Done():
		}
	}
	v.stop()
	v.loading = true
	defer func() { v.loading = false }()
	v.progress(0)

	target, err := v.ask(gate)
	v.loading = err == nil
	if v.loading {
		v.moveTo(target)
		v.progress(0.5)
	}
	v.reenter()
	v.progress(1)
	return cmp.Or(err, v.Err())
}

func (v *visit) ask(gate string) (target *room.Room, err error) {
	select {
	case <-v.packed: // left from the last gate
	default:
	}
	answered, lobby := make(chan struct{}), v.room.Lobby()
	go func() {
		defer close(answered)
		// This call outlives the guest, because the lobby must learn which room the player ends up in.
		target, err = room.Enter(v.client.Context(), lobby, &pb.CLGS_HOSTED_GATE_REQ{Gate: gate})
	}()
	select {
	case <-v.packed:
		v.progress(0.25)
	case <-answered:
	}
	<-answered
	if err == nil && v.life.Err() != nil {
		_ = target.Leave(v.client.Context()) // Exit was called meanwhile; if this fails, the room drops the silent player
	}
	return target, err
}

func (v *visit) progress(done float64) {
	if v.loading && v.options.OnProgress != nil {
		v.options.OnProgress(done)
	}
}
