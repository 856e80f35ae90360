package client

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"sync"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/lamina-mmo/lamina/internal/base/address"
	"github.com/lamina-mmo/lamina/packets"
)

// messageSize is how far frames are gathered into one message. A larger frame
// has a message to itself.
const messageSize = 64 << 10

// A webSocket is a stream of frames in binary messages. One goroutine may read
// while another writes.
type webSocket struct {
	net.Conn
	messages wsutil.Reader
	reading  bool  // a message has been begun
	readErr  error // comes again at each read
	writing  sync.Mutex
}

func upgrade(conn net.Conn, target address.Address) (net.Conn, error) {
	u, err := url.Parse(target.String())
	if err != nil {
		return nil, err
	}
	var refusal error
	dialer := ws.Dialer{OnStatusError: func(_ int, _ []byte, response io.Reader) { refusal = httpRefusal(response) }}
	// The dialer has a buffer of its own, which it returns only if bytes are left in it.
	in, _, err := dialer.Upgrade(conn, u)
	if refusal != nil {
		return nil, refusal
	}
	if err != nil {
		return nil, err
	}
	if in == nil {
		in = bufio.NewReaderSize(conn, firstBuffer)
	}
	w := &webSocket{Conn: conn}
	w.messages = wsutil.Reader{Source: in, State: ws.StateClientSide, OnIntermediate: w.control}
	return w, nil
}

var refusalText = regexp.MustCompile(`^([A-Z_]+): (.*)\n$`)

// httpRefusal finds the goodbye in a Lamina server's HTTP error, if that is what it is.
func httpRefusal(from io.Reader) error {
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(from, 4096)), nil)
	if err != nil {
		return nil //nolint:nilerr // the caller has the status to report
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	if match := refusalText.FindStringSubmatch(string(body)); match != nil {
		return &packets.Error{Code: match[1], Message: match[2]}
	}
	return nil
}

func (w *webSocket) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 && w.readErr == nil {
		if !w.reading {
			w.readErr = w.nextMessage()
			continue
		}
		n, err = w.messages.Read(p)
		if errors.Is(err, io.EOF) {
			w.reading = false
		} else {
			w.readErr = err
		}
	}
	return n, w.readErr
}

func (w *webSocket) nextMessage() error {
	h, err := w.messages.NextFrame()
	switch {
	case err != nil:
		return err
	case h.OpCode.IsControl():
		return w.control(h, &w.messages)
	case h.OpCode != ws.OpBinary:
		return fault("the server sent a text message: is this a Lamina server's client port?")
	}
	w.reading = true
	return nil
}

// control answers a ping, such as a balancer may send, or a close frame.
func (w *webSocket) control(h ws.Header, body io.Reader) error {
	var answer bytes.Buffer
	err := wsutil.ControlFrameHandler(&answer, ws.StateClientSide)(h, body)
	// To wait for a stuck writer would stop the reading, and a pong may be skipped.
	if answer.Len() > 0 && w.writing.TryLock() {
		defer w.writing.Unlock()
		_, _ = w.Conn.Write(answer.Bytes()) // the next read finds a failure
	}
	return err
}

// Write takes whole frames.
func (w *webSocket) Write(frames []byte) (int, error) {
	var out bytes.Buffer
	for rest := frames; len(rest) > 0; {
		message := rest[:nextMessageSize(rest)]
		rest = rest[len(message):]
		mask := ws.NewMask()
		_ = ws.WriteHeader(&out, ws.Header{Fin: true, OpCode: ws.OpBinary, Masked: true, Mask: mask, Length: int64(len(message))})
		out.Write(message)
		ws.Cipher(out.Bytes()[out.Len()-len(message):], mask, 0)
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	if _, err := w.Conn.Write(out.Bytes()); err != nil {
		return 0, err
	}
	return len(frames), nil
}

func nextMessageSize(frames []byte) (size int) {
	for {
		_, _, rest, whole := packets.CutFrame(frames[size:])
		if !whole {
			return len(frames)
		}
		if size > 0 && len(frames)-len(rest) > messageSize {
			return size
		}
		size = len(frames) - len(rest)
	}
}
