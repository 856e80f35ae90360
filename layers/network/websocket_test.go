package network_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"

	goclient "github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const upgradeRequest = "GET /any HTTP/1.1\r\nHost: x\r\nUpgrade: WebSocket\r\nConnection: keep-alive, Upgrade\r\n" +
	"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"

func (c *client) upgrade() *client {
	c.t.Helper()
	c.send([]byte(upgradeRequest + "\r\n"))
	c.expectStatus(http.StatusSwitchingProtocols, "")
	return c
}

func (c *client) expectStatus(status int, code string) {
	c.t.Helper()
	response, err := http.ReadResponse(c.in, nil)
	if err != nil {
		c.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !bytes.HasPrefix(body, []byte(code)) {
		c.t.Fatalf("got %s %q, want %d %s", response.Status, body, status, code)
	}
}

func masked(op ws.OpCode, fin bool, payload []byte) []byte {
	return ws.MustCompileFrame(ws.MaskFrame(ws.NewFrame(op, fin, payload)))
}

// readMessage fails the test if a binary message holds a part of a frame.
func readMessage(t testing.TB, in io.Reader) (ws.OpCode, []byte) {
	t.Helper()
	h, err := ws.ReadHeader(in)
	payload := make([]byte, h.Length)
	if err == nil {
		_, err = io.ReadFull(in, payload)
	}
	if err != nil || h.Masked || !h.Fin {
		t.Fatalf("got %+v (%v)", h, err)
	}
	for rest := payload; h.OpCode == ws.OpBinary && len(rest) > 0; {
		var whole bool
		_, _, rest, whole = packets.CutFrame(rest)
		if !whole {
			t.Fatal("a message ends within a frame")
		}
	}
	return h.OpCode, payload
}

// messages is a stream of frames, which a close frame ends.
type messages struct {
	t      testing.TB
	in     io.Reader
	out    io.Writer
	unread bytes.Buffer
}

func (c *client) inMessages() {
	m := &messages{t: c.t, in: c.in, out: c.out}
	c.in, c.out = bufio.NewReader(m), m
}

func (m *messages) Write(p []byte) (int, error) { return m.out.Write(masked(ws.OpBinary, true, p)) }

func (m *messages) Read(p []byte) (int, error) {
	if m.unread.Len() == 0 {
		if op, payload := readMessage(m.t, m.in); op == ws.OpBinary {
			m.unread.Write(payload)
		}
	}
	return m.unread.Read(p)
}

// expectClose reads to a close frame and the end. Any goodbye comes just before.
func (c *client) expectClose(want ws.StatusCode, code string) {
	c.t.Helper()
	var last []byte
	op, payload := readMessage(c.t, c.in)
	for ; op != ws.OpClose; op, payload = readMessage(c.t, c.in) {
		last = payload
	}
	status, reason := ws.ParseCloseFrameData(payload)
	if _, err := c.in.ReadByte(); status != want || reason != code || !bytes.Contains(last, []byte(code)) || !errors.Is(err, io.EOF) {
		c.t.Fatalf("got %q, close %d %q and %v; want %d %q and the end", last, status, reason, err, want, code)
	}
}

func TestFragmentsAroundAPingAndTheClientsClose(t *testing.T) {
	r, _ := startAll(t)
	c, frames := r.socket(queue.WebSocket), ping(2, 300)
	stream := slices.Concat([]byte(upgradeRequest+"\r\n"), masked(ws.OpBinary, true, hello()),
		masked(ws.OpBinary, false, frames[:5]), masked(ws.OpContinuation, false, nil),
		masked(ws.OpPing, true, []byte("there?")), masked(ws.OpContinuation, true, frames[5:]))
	for piece := range slices.Chunk(stream, 3) {
		c.send(piece)
	}
	c.expectStatus(http.StatusSwitchingProtocols, "")
	got := map[ws.OpCode]string{}
	for range 2 {
		op, payload := readMessage(t, c.in)
		got[op] = string(payload)
	}
	if got[ws.OpPong] != "there?" || got[ws.OpBinary] == "" {
		t.Errorf("got %v, want a pong and the answer to HELLO", got)
	}
	c.send(masked(ws.OpClose, true, ws.NewCloseFrameBody(4001, "bye")))
	c.expectClose(4001, "")
	r.expect(queue.Opened)
	if !bytes.Equal(r.untilClosed(), frames) || r.counter("closes_total", "CLIENT_CLOSED") != 1 {
		t.Error("want the frame, and then a close by the client")
	}
}

func TestWebSocketFaults(t *testing.T) {
	r, _ := startAll(t)
	for name, tc := range map[string]struct {
		bytes  []byte
		status ws.StatusCode
		code   string
	}{
		"text":             {masked(ws.OpText, true, []byte("hi")), 1003, packets.BadRequest},
		"unmasked":         {ws.MustCompileFrame(ws.NewBinaryFrame(hello())), 1002, packets.BadRequest},
		"reserved bit":     {[]byte{0xc2, 0x80, 0, 0, 0, 0}, 1002, packets.BadRequest},
		"reserved opcode":  {masked(3, true, nil), 1002, packets.BadRequest},
		"stray fragment":   {masked(ws.OpContinuation, true, nil), 1002, packets.BadRequest},
		"nested message":   {bytes.Repeat(masked(ws.OpBinary, false, nil), 2), 1002, packets.BadRequest},
		"long ping":        {masked(ws.OpPing, true, make([]byte, 126)), 1002, packets.BadRequest},
		"fragmented ping":  {masked(ws.OpPing, false, nil), 1002, packets.BadRequest},
		"short close":      {masked(ws.OpClose, true, []byte{3}), 1002, packets.BadRequest},
		"reserved status":  {masked(ws.OpClose, true, ws.NewCloseFrameBody(1005, "")), 1002, packets.BadRequest},
		"reason not UTF-8": {masked(ws.OpClose, true, ws.NewCloseFrameBody(1000, "\xff")), 1007, packets.BadRequest},
		"huge message":     {[]byte{0x82, 0xff, 0x7f, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0}, 1009, packets.FrameTooLarge},
		"huge frame":       {masked(ws.OpBinary, true, ping(1, 70_000)[:20]), 1009, packets.FrameTooLarge},
		"ping flood":       {bytes.Repeat(masked(ws.OpPing, true, nil), 1000), 1008, packets.RateLimited},
	} {
		t.Run(name, func(t *testing.T) {
			c := dial(t, r.Addr(queue.WebSocket).String()).upgrade()
			c.send(tc.bytes)
			c.expectClose(tc.status, tc.code)
		})
	}
	c := r.socket(queue.WebSocket).upgrade()
	r.Stop()
	c.expectClose(ws.StatusGoingAway, packets.ShuttingDown)
}

func TestRequestsThatAreNoUpgrade(t *testing.T) {
	r, _ := startAll(t, func(c *network.Config) { c.Origins = []string{"https://*.example.com"} })
	for _, tc := range []struct {
		request string
		status  int
		code    string
	}{
		{"GET / HTTP/1.1\r\nHost: x\r\n", 426, packets.BadRequest},
		{strings.Replace(upgradeRequest, ": 13", ": 8", 1), 426, packets.BadRequest},
		{strings.Replace(upgradeRequest, "GET", "POST", 1), 405, packets.BadRequest},
		{strings.Replace(upgradeRequest, "==", "", 1), 400, packets.BadRequest},
		{string(hello()), 400, packets.BadRequest},
		{upgradeRequest + "Cookie: " + strings.Repeat("x", 20_000) + "\r\n", 431, packets.BadRequest},
		{upgradeRequest + "origin: https://example.org\r\n", 403, packets.OriginRefused},
		{upgradeRequest + "Origin: https://play.example.com\r\n", 101, ""},
		{upgradeRequest + "Origin: http://x\r\n", 101, ""}, // the server's own address, as React Native sends it
		{upgradeRequest + "Origin: http://x:81\r\n", 403, packets.OriginRefused},
	} {
		c := r.socket(queue.WebSocket)
		c.send([]byte(tc.request + "\r\n"))
		c.expectStatus(tc.status, tc.code)
	}
}

func TestGoClientLearnsWhyAnUpgradeWasRefused(t *testing.T) {
	r, _ := startAll(t, func(c *network.Config) { c.Limits.Connections = 1 })
	r.join()
	_, err := goclient.Dial(t.Context(), "ws://"+r.Addr(queue.WebSocket).String()+"/", goclient.Options{})
	if packets.CodeOf(err) != packets.ServerFull {
		t.Errorf("got %v", err)
	}
}

func TestPingsAreNoHeartbeat(t *testing.T) {
	r, _ := startAll(t, func(c *network.Config) { c.Limits.IdleTimeout = 300 * time.Millisecond })
	c := r.socket(queue.WebSocket).upgrade()
	c.send(masked(ws.OpBinary, true, hello()))
	trickle(c, bytes.Repeat(masked(ws.OpPing, true, make([]byte, 5)), 1000))
	c.expectClose(ws.StatusPolicyViolation, packets.Idle)
}

func TestEmptyMessagesCountAsBytes(t *testing.T) {
	r, _ := startAll(t, func(c *network.Config) { c.Limits.BytesPerSecond, c.Limits.FrameBytes = 1000, 1000 })
	c := r.socket(queue.WebSocket).upgrade()
	c.send(masked(ws.OpBinary, true, hello()), bytes.Repeat(masked(ws.OpBinary, true, nil), 12_000))
	c.expectClose(ws.StatusPolicyViolation, packets.RateLimited)
}
