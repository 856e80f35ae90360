package cutproxy

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
)

// maxMessage is PostgreSQL's own limit.
const maxMessage = 1 << 30

// A trap is a cut that waits for a matching COMMIT.
type trap struct {
	cut     Cut
	holding []byte
	sprung  chan struct{}
}

// A link is one client's connection, and the proxy's connection to the database for it.
type link struct {
	proxy      *Proxy
	from       *bufio.Reader
	to         *bufio.Writer
	statements map[string]string // the text of each prepared statement
	matched    []*trap           // those whose bytes the open transaction has sent
	muted      atomic.Bool       // replies are dropped
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(ctx, p.network, p.address)
	if err != nil {
		return
	}
	closeBoth := func() { _, _ = client.Close(), server.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()

	l := &link{proxy: p, from: bufio.NewReader(client), to: bufio.NewWriter(server), statements: make(map[string]string)}
	serverGone := make(chan struct{})
	p.running.Go(func() {
		defer close(serverGone)
		l.forwardReplies(client, server)
	})
	t, commit := l.forwardUntilTrap()
	if t == nil {
		return
	}
	if t.cut == StallAtCommit {
		close(t.sprung)
		<-serverGone
		return
	}
	defer close(t.sprung)
	if t.cut == BeforeCommit {
		return
	}
	l.muted.Store(true)
	if l.forwardLast(commit) == nil {
		<-serverGone
	}
	if t.cut == AfterCommitForGood {
		p.SetDown(true)
	}
}

func (l *link) forwardReplies(client, server net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := server.Read(buffer)
		if l.muted.Load() {
			if err != nil {
				return // serve closes the client, when all else is in place.
			}
			continue
		}
		if _, unsent := client.Write(buffer[:n]); err != nil || unsent != nil {
			_ = client.Close()
			return
		}
	}
}

// forwardUntilTrap forwards the client's messages. It returns a trap and the
// message that sprang it, unsent, or nil when the connection ends.
func (l *link) forwardUntilTrap() (*trap, []byte) {
	message, err := l.read(0) // The startup message has no type byte.
	for err == nil {
		_, _ = l.to.Write(message) // Flush reports it.
		if l.from.Buffered() == 0 && l.to.Flush() != nil {
			break
		}
		if message, err = l.read(1); err != nil {
			break
		}
		if t := l.inspect(message[0], message[5:]); t != nil {
			_ = l.to.Flush()
			return t, message
		}
	}
	return nil, nil
}

// forwardLast forwards the commit up to its Sync, and then a Terminate, so that
// the database hangs up once the transaction has ended.
func (l *link) forwardLast(message []byte) (err error) {
	for {
		_, _ = l.to.Write(message)
		if message[0] == 'S' || message[0] == 'Q' {
			_, _ = l.to.Write([]byte{'X', 0, 0, 0, 4})
			return l.to.Flush()
		}
		if message, err = l.read(1); err != nil {
			return err
		}
	}
}

// read returns one whole message, whose length follows typeBytes bytes.
func (l *link) read(typeBytes int) ([]byte, error) {
	header, err := l.from.Peek(typeBytes + 4)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[typeBytes:])
	if length < 4 || length > maxMessage {
		return nil, errors.New("not the PostgreSQL protocol")
	}
	message := make([]byte, typeBytes+int(length))
	_, err = io.ReadFull(l.from, message)
	return message, err
}

// inspect follows the client's transactions, and returns the trap that a message springs.
func (l *link) inspect(kind byte, body []byte) *trap {
	first, rest, _ := bytes.Cut(body, []byte{0})
	second, _, _ := bytes.Cut(rest, []byte{0})
	var sql string
	switch kind {
	case 'P': // Parse: name, text
		l.statements[string(first)] = string(second)
		return nil
	case 'B': // Bind: portal, statement
		sql = l.statements[string(second)]
	case 'Q': // Query: text
		sql = string(first)
	default:
		return nil
	}

	p := l.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.traps {
		if bytes.Contains(body, t.holding) && !slices.Contains(l.matched, t) {
			l.matched = append(l.matched, t)
		}
	}
	switch strings.ToUpper(strings.Trim(sql, " ;\n")) {
	case "ROLLBACK":
		l.matched = nil
	case "COMMIT":
		matched := l.matched
		l.matched = nil
		for _, t := range matched {
			if i := slices.Index(p.traps, t); i >= 0 {
				p.traps = slices.Delete(p.traps, i, i+1)
				return t
			}
		}
	}
	return nil
}
