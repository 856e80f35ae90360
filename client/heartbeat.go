package client

import (
	"errors"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// unnumbered is the seq of what stands outside the numbering of requests:
// HELLO, RESUME, NOTs, and heartbeats, which must not wait for the window.
const unnumbered = 0

// defaultHeartbeat serves when the server names no interval.
const defaultHeartbeat = 15 * time.Second

var errSilent = errors.New("the server did not answer a heartbeat")

var pingFrame = packets.AppendFrame(nil, &pb.CLGS_PING_REQ{}, unnumbered)

// A heartbeat is a link's timer and its memory. The client's lock guards it.
type heartbeat struct {
	interval time.Duration
	timer    *time.Timer // nil while stopped
	asked    time.Time   // when the silent server was first pinged, or zero
	reported uint32      // the last push that the server knows was seen
}

func (h *heartbeat) stop() {
	if h.timer != nil {
		h.timer.Stop()
		h.timer = nil
	}
}

// startHeartbeat is called with c.mu held.
func (c *Client) startHeartbeat(l *link, interval time.Duration) {
	l.heartbeat = heartbeat{interval: interval}
	// Traffic is noted as a flag rather than a time, so it takes two looks in
	// each interval to be sure that no silence lasts a whole one.
	l.heartbeat.timer = time.AfterFunc(interval/2, func() {
		if !c.beat(l) {
			l.close(fmt.Errorf("%w within %v", errSilent, c.options.Timeout))
		}
	})
}

// beat shows the server that the client is alive, and reports whether the
// server seems to be.
func (c *Client) beat(l *link) (alive bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.heartbeat.timer == nil {
		return true
	}
	beat := &l.heartbeat
	heard := l.heard.Swap(false)
	switch {
	case heard:
		beat.asked = time.Time{}
	case beat.asked.IsZero():
		beat.asked = time.Now()
	case time.Since(beat.asked) >= c.options.Timeout:
		return false
	}
	c.reportPushes(l)
	if !heard || !l.spoke.Load() {
		l.send(pingFrame)
	}
	l.spoke.Store(false)
	beat.timer.Reset(beat.interval / 2)
	return true
}

// reportPushes tells the server which pushes have come. It is called with c.mu held.
func (c *Client) reportPushes(l *link) {
	// During a move, the server must keep the pushes that RESUME has asked for.
	if l != nil && l == c.link && !c.held && l.heartbeat.reported != c.lastPush {
		l.heartbeat.reported = c.lastPush
		l.send(packets.AppendFrame(nil, &pb.CLGS_PUSHES_SEEN_NOT{LastPush: c.lastPush}, unnumbered))
	}
}
