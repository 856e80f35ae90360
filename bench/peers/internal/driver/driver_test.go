//go:build linux

package driver_test

import (
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/bench/peers/internal/driver"
	game "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const conns = 4

// An answerer returns the frames that answer an echo request.
type answerer func(seq uint32, payload []byte) []byte

func echo(seq uint32, payload []byte) []byte {
	return packets.AppendFrame(nil, &game.GSCL_ECHO_ACK{Payload: payload}, seq)
}

func refuse(seq uint32, code string) []byte {
	return packets.AppendFrame(nil, &pb.GSCL_ERROR_ACK{Code: code, Message: "no"}, seq)
}

func dial(t *testing.T, answer answerer) *driver.Fleet {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn, answer)
		}
	}()
	fleet, err := driver.Dial(t.Context(), listener.Addr().String(), conns, driver.Echo)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	return fleet
}

// serve writes each answer in two pieces, for the driver to join.
func serve(conn net.Conn, answer answerer) {
	defer conn.Close()
	frame := packets.AppendFrame(nil, &game.CLGS_ECHO_REQ{Payload: make([]byte, 32)}, 0)
	for {
		if _, err := io.ReadFull(conn, frame); err != nil {
			return
		}
		var req game.CLGS_ECHO_REQ
		h, body, _, _ := packets.CutFrame(frame)
		if packets.Decode(&req, body) != nil {
			return
		}
		out := answer(h.Seq, req.Payload)
		cut := int(h.Seq) % len(out)
		_, _ = conn.Write(out[:cut])
		_, _ = conn.Write(out[cut:])
	}
}

func TestAClosedLoadCountsWhatTheServerAnswered(t *testing.T) {
	var answered atomic.Int64
	fleet := dial(t, func(seq uint32, payload []byte) []byte { answered.Add(1); return echo(seq, payload) })
	r, err := fleet.Closed(conns, 32, 50*time.Millisecond)
	if err != nil || r.Served < conns*32 || int64(r.Served) != answered.Load() {
		t.Errorf("%d served of %d answered: %v", r.Served, answered.Load(), err)
	}
}

func TestAnOpenLoadKeepsItsScheduleAndCountsBusy(t *testing.T) {
	fleet := dial(t, func(seq uint32, payload []byte) []byte {
		if seq%2 == 0 {
			return refuse(seq, packets.Busy)
		}
		return echo(seq, payload)
	})
	r, err := fleet.Open(false,
		driver.Phase{PerSecond: 800, Duration: 100 * time.Millisecond},
		driver.Phase{PerSecond: 1600, Duration: 100 * time.Millisecond})
	// Each connection alternates, so it may end one ahead.
	if err != nil || r.Served+r.Busy != 240 || max(r.Served, r.Busy) > 120+conns || r.Slices.BusyShare() != float64(r.Busy)/240 {
		t.Errorf("%d served, %d busy: %v", r.Served, r.Busy, err)
	}
}

func TestAStallCountsAgainstEveryRequestThatWasDueInIt(t *testing.T) {
	const length = 100 * time.Millisecond
	fleet := dial(t, func(seq uint32, payload []byte) []byte {
		if seq == 2 { // each connection's first
			time.Sleep(2 * length)
		}
		return echo(seq, payload)
	})
	r, err := fleet.Open(false, driver.Phase{PerSecond: 400, Duration: length})
	if least := r.Slices.Millis(1); err != nil || least < float64(length.Milliseconds()) {
		t.Errorf("the least latency is %v ms: %v", least, err)
	}
}

func TestAWrongReplyFailsTheLoad(t *testing.T) {
	for want, answer := range map[string]answerer{
		"the echo of request": func(seq uint32, payload []byte) []byte { payload[31]++; return echo(seq, payload) },
		"not in flight":       func(seq uint32, payload []byte) []byte { return append(echo(seq, payload), echo(seq, payload)...) },
		packets.RateLimited:   func(seq uint32, _ []byte) []byte { return refuse(seq, packets.RateLimited) },
	} {
		if _, err := dial(t, answer).Closed(1, 2, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}
