package presence_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/presence"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A rig is nodes under one fake clock, with the test as their link. A player's name is its id.
type rig struct {
	t       *testing.T
	now     time.Time
	nodes   map[string]*rigNode
	cut     bool // the link loses every message
	carried int  // bytes
}

type rigNode struct {
	*engine.Shard
	cfg engine.Config
}

func newRig(t *testing.T) *rig {
	return &rig{t: t, now: time.Unix(1e9, 0), nodes: map[string]*rigNode{}}
}

// add starts a node, in place of any that has the same id.
func (r *rig) add(id string) *rigNode {
	cfg := engine.Config{
		ID: id, Center: id == "center", Capacity: 10, Mailbox: 8, LoginTimeout: time.Minute, Linger: 10 * time.Second, KeepFrames: time.Minute,
		RequestTimeout: time.Second, Rand: rand.New(rand.NewPCG(rand.Uint64(), 0)),
		Arrivals: []*queue.Queue[queue.Arrival]{queue.New[queue.Arrival](100)}, Outputs: []*queue.Queue[*queue.Output]{queue.New[*queue.Output](100)},
		Deliveries: []*queue.Queue[queue.Delivery]{queue.New[queue.Delivery](1000)}, Messages: queue.New[queue.Message](1000),
	}
	n := &rigNode{engine.New(cfg, r.now), cfg}
	r.t.Cleanup(n.Close)
	cfg.Deliveries[0].Put(queue.Delivery{Event: queue.Opened})
	r.nodes[id] = n
	return n
}

func (r *rig) addServer(id string) *rigNode {
	n := r.add(id)
	presence.Publish(n.Shard)
	user.HandleGuest(builtin.Registry(n.Shard), func(t *user.Turn, req *pb.CLGS_LOGIN_REQ) (*pb.GSCL_LOGIN_ACK, error) {
		player, _ := strconv.ParseInt(req.Name, 10, 64)
		_, err := builtin.Turn(t).Enter(session.Login{Player: player, Name: req.Name, Epoch: 1, First: 1}, nil)
		return req.NewAck(), err
	})
	return n
}

func (n *rigNode) login(players ...uint64) {
	for _, player := range players {
		conn, login := queue.NewConnID(0, player), &pb.CLGS_LOGIN_REQ{Name: fmt.Sprint(player)}
		n.cfg.Arrivals[0].Put(queue.Arrival{Conn: conn, Event: queue.Opened})
		n.cfg.Arrivals[0].Put(queue.Arrival{Conn: conn, Event: queue.Received, Frames: packets.AppendFrame(nil, login, 1)})
	}
}

func (n *rigNode) drop(player uint64) {
	n.cfg.Arrivals[0].Put(queue.Arrival{Conn: queue.NewConnID(0, player), Event: queue.Closed})
}

func (r *rig) advance(d time.Duration) {
	for end := r.now.Add(d); r.now.Before(end); r.now = r.now.Add(50 * time.Millisecond) {
		for from, n := range r.nodes {
			n.Step(r.now)
			for _, message := range n.cfg.Messages.Take() {
				r.carried += len(message.Data)
				for id, to := range r.nodes {
					if !r.cut && id != from && (message.To == queue.ToAll || message.To == id) {
						to.cfg.Deliveries[0].Put(queue.Delivery{Event: queue.Received, Data: message.Data})
					}
				}
			}
		}
	}
}

// A watcher is a tracker, and the changes that it has told of: a player's id, or its negative if it has gone offline.
type watcher struct {
	*presence.Tracker
	t       *testing.T
	changes []int64
}

func (r *rig) watch(n *rigNode) *watcher {
	w := &watcher{Tracker: presence.Track(builtin.Registry(n.Shard), 5*time.Second), t: r.t}
	w.OnChange = func(_ *user.Turn, player int64) {
		if !w.Has(player) {
			player = -player
		}
		w.changes = append(w.changes, player)
	}
	return w
}

func (w *watcher) expect(when string, changes ...int64) {
	w.t.Helper()
	slices.Sort(w.changes)
	if !slices.Equal(w.changes, changes) {
		w.t.Errorf("%s: the changes are %v, want %v", when, w.changes, changes)
	}
	w.changes = nil
}

func TestALingeringPlayerCountsOnlyWhereThatIsAskedFor(t *testing.T) {
	r := newRig(t)
	home := r.addServer("server-1")
	own, center := r.watch(home), r.watch(r.add("center"))
	center.CountsLingering = true
	home.login(1, 2)
	r.advance(time.Second)
	own.expect("after the logins", 1, 2)
	center.expect("after the logins", 1, 2)

	home.drop(2)
	r.advance(time.Second)
	own.expect("after the drop", -2)
	center.expect("after the drop")
	r.advance(10 * time.Second)
	center.expect("after the player has left", -2)
}

func TestLostReportsAreMadeUpForWithNoCenterAndNoFlicker(t *testing.T) {
	r := newRig(t)
	home, other := r.addServer("server-1"), r.watch(r.addServer("server-2"))
	home.login(1, 2)
	r.advance(time.Second)
	other.expect("after the logins", 1, 2)

	r.cut = true
	home.drop(2)
	home.login(3)
	r.advance(time.Second)
	r.cut = false
	r.advance(2 * time.Second)
	other.expect("after the link has mended", -2, 3)

	late := r.watch(r.add("center"))
	r.advance(2 * time.Second)
	late.expect("on a node that has started late", 1, 3)
	other.expect("after the whole list that the late node asked for")
}

func TestAServersPlayersGoWithItsRestartOrItsSilence(t *testing.T) {
	r := newRig(t)
	center := r.watch(r.add("center"))
	r.addServer("server-1").login(1)
	r.advance(10 * time.Second)
	center.expect("after the login", 1)

	r.addServer("server-1").login(2)
	r.advance(time.Second)
	center.expect("after the restart", -1, 2)

	delete(r.nodes, "server-1")
	r.advance(6 * time.Second)
	center.expect("after the silence", -2)
}

func TestALoginCostsTheSameTrafficHoweverManyAreOnline(t *testing.T) {
	traffic := func(online uint64) int {
		r := newRig(t)
		home := r.addServer("server-1")
		center := r.watch(r.add("center"))
		for player := range online {
			home.login(1000 + player)
			if player%40 == 0 {
				r.advance(50 * time.Millisecond)
				home.cfg.Outputs[0].Take()
			}
		}
		r.advance(2 * time.Second)
		r.carried = 0
		home.login(1)
		r.advance(2 * time.Second)
		if center.Count() != int(online)+1 {
			t.Errorf("the center counts %d players, want %d", center.Count(), online+1)
		}
		return r.carried
	}
	if few, many := traffic(1), traffic(5000); many > few+100 {
		t.Errorf("two seconds with one login cost %d bytes among 5,000 players, and %d with one", many, few)
	}
}
