package network_test

import (
	"testing"

	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestARefusedResendDoesNotDenyItsFirstRun(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Limits.BytesPerSecond, c.Limits.FrameBytes = 1000, 2000 })
	c, id := r.join()
	c.send(packets.AppendFrame(nil, &pb.CLGS_RESUME_REQ{}, 0), ping(6, 1900), ping(9, 600))
	c.expectError(packets.OutcomeUnknown, 9)

	output := queue.NewOutput()
	output.Logins = []queue.Login{{Conn: id, HighestSeq: 7}}
	output.Departures = append(output.Departures, queue.Departure{Conn: id, Frames: ping(1, 1)})
	r.Outputs()[id.Loop()].PutWait(output)
	c.expectBytes(ping(1, 1))
	c.send(ping(7, 600), ping(8, 600))
	c.expectError(packets.OutcomeUnknown, 7)
	c.expectError(packets.RateLimited, 8)
}
