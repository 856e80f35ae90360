package world

import (
	"context"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A download fetches the mesh of one view, a part at a time. It is given up when the next view starts.
type download struct {
	zone   string
	shared *sharedMesh
	done   chan struct{}
	err    error // set before done is closed
}

// start begins the view afresh, and fetches its mesh if it has one.
func (s *server) start(zone *pb.GSCL_ZONE_NOT) {
	s.view.Start(zone)
	var next *download
	s.view.mu.Lock()
	if s.view.ground.meshed {
		next = &download{zone: zone.Zone, shared: s.view.ground.shared, done: make(chan struct{})}
	}
	s.view.mu.Unlock()
	s.download.Store(next)
	if next != nil {
		s.fetch(next)
	}
}

func (s *server) wants(d *download) bool {
	s.view.mu.Lock()
	defer s.view.mu.Unlock()
	return s.download.Load() == d && !s.view.closed
}

func (s *server) fetch(d *download) {
	offset, lacking := d.shared.missing()
	if !lacking || !s.wants(d) {
		close(d.done)
		return
	}
	client.Go(s.client, &pb.CLGS_GROUND_REQ{Digest: d.shared.digest, Offset: uint32(offset)}, func(ack *pb.GSCL_GROUND_ACK, err error) {
		if err == nil {
			err = d.shared.add(offset, ack.Part)
		}
		switch {
		case err == nil || !s.wants(d):
			s.fetch(d)
		case s.client.Err() == nil && isPassing(err):
			time.AfterFunc(retryPause, func() { s.fetch(d) })
		default:
			d.err = fmt.Errorf("the mesh of zone %q: %w", d.zone, err)
			close(d.done)
			if s.client.Err() == nil {
				s.view.report(d.err)
				time.AfterFunc(retryPause, s.Restart)
			}
		}
	})
}

// isPassing reports whether an error goes away by itself. NOT_IN_WORLD does, because it follows a crash
// of the server, and the view then enters again.
func isPassing(err error) bool {
	switch packets.CodeOf(err) {
	case packets.Busy, packets.RateLimited, packets.Unavailable, packets.OutcomeUnknown, "NOT_IN_WORLD":
		return true
	}
	return false
}

// awaitMesh returns once the view has its mesh. If another view starts meanwhile, it waits for the mesh of that one.
func (s *server) awaitMesh(ctx context.Context) error {
	for d := s.download.Load(); d != nil; d = s.download.Load() {
		select {
		case <-d.done:
			if d.err != nil || s.download.Load() == d {
				return d.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
