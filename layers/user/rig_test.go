package user_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// tester is what testing.T, testing.B and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(string, ...any)
	Cleanup(func())
}

// A world is some user layers under one fake clock, with the test for their
// network. What needs the database is tested on whole clusters.
type world struct {
	t       tester
	now     time.Time
	members []*member
	// copies says how often a letter arrives; nil is once.
	copies func() int
	epochs int64
}

type member struct {
	*engine.Shard
	w       *world
	cfg     engine.Config
	log     bytes.Buffer
	feature *user.Feature[state]
	// script is the handler of a chat request. It is given the text.
	script func(s *state, t *user.Turn, text string) error
	loads  int
	conns  map[queue.ConnID]*conn
	stays  map[int64]int64
	frozen bool
}

func (m *member) Registry() *user.Registry { return builtin.Registry(m.Shard) }

var errGoodbye = packets.Errorf(packets.Kicked, "goodbye")

type state struct{ count int }

func newWorld(t tester) *world { return &world{t: t, now: time.Unix(1e9, 0)} }

func (w *world) add(id string, adjust ...func(*engine.Config)) *member {
	m := &member{w: w, conns: map[queue.ConnID]*conn{}, stays: map[int64]int64{}}
	m.cfg = engine.Config{
		ID: id, Center: strings.HasPrefix(id, "center"), Capacity: 100, Mailbox: 8,
		LoginTimeout: time.Minute, Linger: 30 * time.Second, KeepFrames: time.Minute,
		WriteBehind: time.Second, RequestTimeout: 3 * time.Second, StopTimeout: time.Second,
		Arrivals: []*queue.Queue[queue.Arrival]{queue.New[queue.Arrival](1000)}, Outputs: []*queue.Queue[*queue.Output]{queue.New[*queue.Output](1000)},
		Deliveries: []*queue.Queue[queue.Delivery]{queue.New[queue.Delivery](1e5)}, Messages: queue.New[queue.Message](1e5), Calls: queue.New[*queue.Call](0),
		Rand: rand.New(rand.NewPCG(1, uint64(len(w.members)))), Log: zerolog.New(&m.log).Level(zerolog.InfoLevel),
	}
	for _, fn := range adjust {
		fn(&m.cfg)
	}
	m.Shard = engine.New(m.cfg, w.now)
	w.t.Cleanup(m.Close)
	m.register()
	m.cfg.Deliveries[0].Put(queue.Delivery{Event: queue.Opened})
	w.members = append(w.members, m)
	return m
}

// register adds a login that trusts anybody. A name is "p" and the player's id.
func (m *member) register() {
	r := m.Registry()
	m.feature = user.NewFeature(r, func(*user.Turn) (*state, error) {
		m.loads++
		return &state{}, nil
	})
	user.Handle(m.feature, func(s *state, t *user.Turn, req *pb.CLGS_CHAT_REQ) (*pb.GSCL_CHAT_ACK, error) {
		return req.NewAck(), m.script(s, t, req.Text)
	})
	user.HandleGuest(r, func(t *user.Turn, req *pb.CLGS_LOGIN_REQ) (*pb.GSCL_LOGIN_ACK, error) {
		id, _ := strconv.ParseInt(req.Name[1:], 10, 64)
		if reserved, err := builtin.Turn(t).Reserve(id, func() bool { return true }); !reserved {
			return nil, cmp.Or(err, error(packets.Errorf(packets.ServerFull, "")))
		}
		m.w.epochs++
		m.stays[id] = m.w.epochs
		_, err := builtin.Turn(t).Enter(session.Login{Player: id, Name: req.Name, Epoch: m.w.epochs, First: m.w.epochs}, nil)
		return req.NewAck(), err
	})
	user.HandleGuest(r, func(t *user.Turn, req *pb.CLGS_RESUME_REQ) (*pb.GSCL_RESUME_ACK, error) {
		id := int64(req.ResumeToken[0])
		next, err := builtin.Turn(t).Reattach(id, m.stays[id], req.LastPush, false, packets.Errorf(packets.Replaced, "resumed"))
		return &pb.GSCL_RESUME_ACK{Complete: next.Complete}, err
	})
}

// settle steps every layer until no letter is on its way.
func (w *world) settle() {
	for busy := true; busy; {
		busy = false
		for _, m := range w.members {
			if !m.frozen {
				m.Step(w.now)
				m.readOutputs()
			}
			for _, letter := range m.cfg.Messages.Take() {
				w.carry(m, letter)
				busy = true
			}
		}
	}
}

func (w *world) carry(from *member, letter queue.Message) {
	for _, m := range w.members {
		if m == from || letter.To != m.cfg.ID && letter.To != queue.ToAll {
			continue
		}
		copies := 1
		if w.copies != nil {
			copies = w.copies()
		}
		for range copies {
			m.cfg.Deliveries[0].Put(queue.Delivery{Event: queue.Received, Data: letter.Data})
		}
	}
}

func (w *world) pass(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.now = w.now.Add(min(50*time.Millisecond, end.Sub(w.now)))
		w.settle()
	}
}

// A conn notes what it is sent as words, such as "3:ok", "4:BUSY", "push1:hi"
// and "close:KICKED".
type conn struct {
	m     *member
	id    queue.ConnID
	seq   uint32
	heard []string
}

func (m *member) readOutputs() {
	for _, o := range m.cfg.Outputs[0].Take() {
		for _, d := range o.Departures {
			c := m.conns[d.Conn]
			for h, body, rest, ok := packets.CutFrame(d.Frames); ok; h, body, rest, ok = packets.CutFrame(rest) {
				c.heard = append(c.heard, describe(h, body))
			}
			if d.Close != nil {
				c.heard = append(c.heard, "close:"+d.Close.Code)
			}
		}
		o.Release()
	}
}

func describe(h packets.Header, body []byte) string {
	is := func(p packets.Packet) bool { return p.PacketInfo().ID == h.ID && packets.Decode(p, body) == nil }
	var (
		refusal pb.GSCL_ERROR_ACK
		chat    pb.GSCL_CHAT_NOT
		resume  pb.GSCL_RESUME_ACK
	)
	switch {
	case is(&refusal):
		return fmt.Sprintf("%d:%s", h.Seq, refusal.Code)
	case is(&chat):
		return fmt.Sprintf("push%d:%.20s", h.Seq, chat.Text)
	case is(&resume):
		return fmt.Sprintf("complete:%t", resume.Complete)
	}
	return fmt.Sprintf("%d:ok", h.Seq)
}

func (m *member) dial() *conn {
	c := &conn{m: m, id: queue.NewConnID(0, uint64(len(m.conns)+1))}
	m.conns[c.id] = c
	m.cfg.Arrivals[0].Put(queue.Arrival{Conn: c.id, Event: queue.Opened})
	return c
}

// login uses up seq 1.
func (m *member) login(id int) *conn {
	m.w.t.Helper()
	c := m.dial()
	c.send(&pb.CLGS_LOGIN_REQ{Name: fmt.Sprint("p", id)})
	c.expect("1:ok")
	return c
}

func (c *conn) send(p packets.Packet) {
	c.seq++
	c.sendAs(c.seq, p)
}

func (c *conn) sendAs(seq uint32, p packets.Packet) {
	c.m.cfg.Arrivals[0].Put(queue.Arrival{Conn: c.id, Event: queue.Received, Frames: packets.AppendFrame(nil, p, seq)})
}

func (c *conn) say(texts ...string) {
	for _, text := range texts {
		c.send(&pb.CLGS_CHAT_REQ{Text: text})
	}
}

func (c *conn) drop() { c.m.cfg.Arrivals[0].Put(queue.Arrival{Conn: c.id, Event: queue.Closed}) }

func (c *conn) resume(id byte, lastPush uint32) *conn {
	next := c.m.dial()
	next.seq = c.seq
	next.sendAs(0, &pb.CLGS_RESUME_REQ{ResumeToken: []byte{id}, LastPush: lastPush})
	return next
}

// take returns all that has come since the last time.
func (c *conn) take() []string {
	c.m.w.settle()
	heard := c.heard
	c.heard = nil
	return heard
}

func (c *conn) expect(want string) {
	c.m.w.t.Helper()
	if got := c.take(); !slices.Equal(got, strings.Fields(want)) {
		c.m.w.t.Fatalf("heard %q, want %q\n%s", got, want, &c.m.log)
	}
}

func said(text string) *pb.GSCL_CHAT_NOT { return &pb.GSCL_CHAT_NOT{Text: text} }

// counting sleeps for a second if the text is "slow", and then counts.
func counting(s *state, t *user.Turn, text string) error {
	if text == "slow" {
		user.Sleep(t, time.Second)
	}
	s.count++
	t.Push(said(strconv.Itoa(s.count)))
	return nil
}

func alone(t tester, adjust ...func(*engine.Config)) (*world, *member) {
	w := newWorld(t)
	m := w.add("a", adjust...)
	m.script = counting
	return w, m
}

// inTurn runs fn as an operator's turn.
func inTurn[R any](m *member, fn func(*user.Turn) R) R {
	done := make(chan R, 1)
	go func() {
		result, _ := builtin.Do(context.Background(), m.Shard, func(t *user.Turn) (R, error) { return fn(t), nil })
		done <- result
	}()
	for len(done) == 0 {
		m.w.settle()
		runtime.Gosched()
	}
	return <-done
}
