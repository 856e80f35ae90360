package hosted

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	dialTime = time.Second
	// A direct connection with nothing to say sends an empty packet each quietTime, and one that hears nothing for deadTime ends.
	quietTime, deadTime = 500 * time.Millisecond, 2 * time.Second
	maxFrame            = mapactor.MaxParcel + 8 // with its tag and length
	// maxUnsent frames wait for a slow peer. Any more are lost.
	maxUnsent = 32
)

// A directConn is one end of a direct connection: the usual frames, over TLS 1.3. Its methods
// other than send allow for a nil receiver.
type directConn struct {
	conn   *tls.Conn
	unsent chan []byte
	life   context.Context
	end    context.CancelFunc
}

// newDirectConn starts the goroutine that writes. idle is what it sends when there is nothing else.
func newDirectConn(conn *tls.Conn, idle packets.Packet) *directConn {
	d := &directConn{conn: conn, unsent: make(chan []byte, maxUnsent)}
	d.life, d.end = context.WithCancel(context.Background())
	go func() {
		defer d.close()
		for empty := packets.AppendFrame(nil, idle, 0); ; {
			frame := empty
			select {
			case frame = <-d.unsent:
			case <-time.After(quietTime):
			case <-d.life.Done():
				return
			}
			_ = conn.SetWriteDeadline(time.Now().Add(deadTime)) // if this fails, so does the write
			if _, err := conn.Write(frame); err != nil {
				return
			}
		}
	}()
	return d
}

func (d *directConn) send(p packets.Packet) { trySend(d.unsent, packets.AppendFrame(nil, p, 0)) }

func (d *directConn) done() <-chan struct{} {
	if d == nil {
		return nil
	}
	return d.life.Done()
}

func (d *directConn) close() {
	if d != nil {
		d.end()
		_ = d.conn.NetConn().Close() // with no goodbye, which could wait for the peer
	}
}

// readFrame fills p from the next frame, which must be of its type.
func readFrame(from io.Reader, p packets.Packet) error {
	head := make([]byte, packets.HeaderSize)
	if _, err := io.ReadFull(from, head); err != nil {
		return err
	}
	h, _ := packets.ParseHeader(head)
	if h.ID != p.PacketInfo().ID || h.Length > maxFrame {
		return fmt.Errorf("expected a %s of at most %d bytes, not packet %d of %d", p.PacketInfo().Name, maxFrame, h.ID, h.Length)
	}
	body := make([]byte, h.Length)
	if _, err := io.ReadFull(from, body); err != nil {
		return err
	}
	return packets.Decode(p, body)
}

// readAll hands on each packet, until the direct connection ends or take refuses one.
func readAll[T any, P packets.Pointer[T]](d *directConn, take func(P) bool) {
	defer d.close()
	for {
		p := P(new(T))
		if d.conn.SetReadDeadline(time.Now().Add(deadTime)) != nil || readFrame(d.conn, p) != nil || !take(p) {
			return
		}
	}
}

// dial connects to the host that an entry names, and shows the ticket.
func dial(ctx context.Context, entry *pb.GSCL_HOSTED_ENTER_ACK, receive func(*pb.CLCL_HOSTED_DOWN_NOT)) (*directConn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	dialer := tls.Dialer{Config: &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, //nolint:gosec // the server has named the very certificate
		VerifyConnection: func(s tls.ConnectionState) error {
			if sum := sha256.Sum256(s.PeerCertificates[0].Raw); !bytes.Equal(sum[:], entry.Certificate) {
				return errors.New("the certificate is not the host's")
			}
			return nil
		},
	}}
	conn, err := dialer.DialContext(ctx, "tcp", entry.Address)
	if err != nil {
		return nil, err
	}
	d := newDirectConn(conn.(*tls.Conn), &pb.CLCL_HOSTED_UP_NOT{})
	d.send(entry.Ticket)
	go readAll(d, func(down *pb.CLCL_HOSTED_DOWN_NOT) bool {
		receive(down)
		return true
	})
	return d, nil
}
