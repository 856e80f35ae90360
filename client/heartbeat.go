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

// A heartbeat is the timer that pings a connection's server, and what it has noted. The client's lock guards it.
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
func (c *Client) startHeartbeat(conn *connection, interval time.Duration) {
	conn.heartbeat = heartbeat{interval: interval}
	// Traffic sets a flag and notes no time. So the flag is checked twice in each
	// interval, to be sure that the client is never silent for a whole one.
	conn.heartbeat.timer = time.AfterFunc(interval/2, func() {
		if !c.beat(conn) {
			conn.close(fmt.Errorf("%w within %v", errSilent, c.options.Timeout))
		}
	})
}

// beat shows the server that the client is alive, and reports whether the
// server seems to be.
func (c *Client) beat(conn *connection) (alive bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn.heartbeat.timer == nil {
		return true
	}
	beat := &conn.heartbeat
	heard := conn.heard.Swap(false)
	switch {
	case heard:
		beat.asked = time.Time{}
	case beat.asked.IsZero():
		beat.asked = time.Now()
	case time.Since(beat.asked) >= c.options.Timeout:
		return false
	}
	c.reportPushes(conn)
	if !heard || !conn.spoke.Load() {
		conn.send(pingFrame)
	}
	conn.spoke.Store(false)
	beat.timer.Reset(beat.interval / 2)
	return true
}

// reportPushes tells the server which pushes have come. It is called with c.mu held.
func (c *Client) reportPushes(conn *connection) {
	// During a move, the server must keep the pushes that RESUME has asked for.
	if conn != nil && conn == c.conn && !c.held && conn.heartbeat.reported != c.lastPush {
		conn.heartbeat.reported = c.lastPush
		conn.send(packets.AppendFrame(nil, &pb.CLGS_PUSHES_SEEN_NOT{LastPush: c.lastPush}, unnumbered))
	}
}
