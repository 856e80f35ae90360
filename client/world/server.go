package world

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// retryPause follows a failed attempt to enter again, or to fetch a part of a mesh.
const retryPause = time.Second

// server is the upstream of a zone that a game server runs.
type server struct {
	client *client.Client
	view   Feed
	unhook func() // removes the handler of the client's resumes

	download atomic.Pointer[download] // of the current view; nil if that is flat
}

// Enter puts the avatar of a client that has logged in where it last was, and
// does so again after each resume. A client has one view of the world at a time.
// If the zone has a mesh, Enter returns once that has loaded.
func Enter(ctx context.Context, c *client.Client, options Options) (*View, error) {
	s := &server{client: c}
	s.view = Over(s, 0, options)
	client.On(c, s.start)
	client.On(c, s.view.Snapshot)
	s.unhook = client.OnResume(c, func(bool) { s.Restart() })
	err := await(ctx, c, &pb.CLGS_WORLD_ENTER_REQ{Meshes: true})
	if err == nil {
		err = s.awaitMesh(ctx)
	}
	if err != nil {
		s.view.close()
		s.detach()
		return nil, err
	}
	return s.view.View, nil
}

// await is client.Call, but returns only once the pushes before the answer have been handled.
func await[A packets.Packet](ctx context.Context, c *client.Client, req packets.Request[A]) error {
	done := make(chan error, 1)
	client.Go(c, req, func(_ A, err error) { done <- err })
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) Restart() {
	// Locked throughout, so that no entry follows an exit.
	v := s.view
	v.mu.Lock()
	defer v.mu.Unlock()
	v.live = false
	if v.closed {
		return
	}
	req := &pb.CLGS_WORLD_ENTER_REQ{Meshes: true}
	if v.zone != nil {
		at := v.ground.point(v.seen)
		req.LastSeen = &pb.LastSeen{Zone: v.zone.Zone, X: at.X, Y: at.Y, Z: at.Z}
	}
	client.Go(s.client, req, func(_ *pb.GSCL_WORLD_ENTER_ACK, err error) {
		if err != nil && s.client.Err() == nil {
			v.report(err)
			time.AfterFunc(retryPause, s.Restart)
		}
	})
}

func (s *server) Send(in *pb.CLGS_INPUT_NOT, reliable bool) bool {
	send := s.client.SendUnreliable
	if reliable {
		send = s.client.Send
	}
	return send(in) == nil || s.client.Err() == nil
}

func (s *server) Gate(ctx context.Context, name string) error {
	if err := await(ctx, s.client, &pb.CLGS_GATE_REQ{Gate: name}); err != nil {
		return err
	}
	return s.awaitMesh(ctx)
}

func (s *server) Set(ctx context.Context, req *pb.CLGS_VARIABLE_REQ) error {
	_, err := client.Call(ctx, s.client, req)
	return err
}

func (s *server) Exit(ctx context.Context) error {
	s.detach()
	_, err := client.Call(ctx, s.client, &pb.CLGS_WORLD_EXIT_REQ{})
	return err
}

func (s *server) detach() {
	client.On[pb.GSCL_ZONE_NOT](s.client, nil)
	client.On[pb.GSCL_SNAPSHOT_NOT](s.client, nil)
	s.unhook()
}
