package lockstep_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	client "github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lockstep"
)

const (
	frameRate = 30
	window    = 20
	// The simulation's clock moves in slices of a frame.
	slicesPerFrame = 4
	slice          = time.Second / frameRate / slicesPerFrame
)

// A tally is a game whose state depends on every part of every frame.
type tally struct {
	state []byte // a hash, and ballast
	peer  *peer
}

func (g *tally) Step(f client.Frame) {
	sum := uint64(g.Checksum())
	mix := func(n uint64) { sum = (sum ^ n) * 0x9e3779b97f4a7c15; sum ^= sum >> 32 }
	mix(uint64(f.Number))
	for _, player := range slices.Concat(f.Left, []int64{0}, f.Joined) {
		mix(uint64(player))
	}
	for _, in := range f.Inputs {
		mix(uint64(in.Player)<<32 | uint64(crc32.ChecksumIEEE(in.Data)))
	}
	if f.Number == g.peer.errsAt {
		sum++
	}
	binary.BigEndian.PutUint32(g.state, uint32(sum))
}

func (g *tally) Save() []byte     { return bytes.Clone(g.state) }
func (g *tally) Checksum() uint32 { return binary.BigEndian.Uint32(g.state) }

func (g *tally) Load(state []byte) error {
	if len(state) != len(g.state) || !bytes.Equal(state[4:], g.state[4:]) {
		return errors.New("the ballast has changed")
	}
	copy(g.state, state)
	return nil
}

// A peer is a client, and what is wrong with it.
type peer struct {
	*client.Session
	id     int64
	cost   time.Duration
	input  []byte
	steady bool // its input does not change by itself

	frozen bool                              // it neither runs nor receives
	errsAt uint32                            // a frame that it plays wrongly
	tamper func(*pb.CLGS_LOCKSTEP_CHUNK_NOT) // what it does to its snapshots
	astray bool                              // its checksums are not held to the others'
	last   client.Frame
	leftAt map[int64]uint32
}

type donation struct {
	donor   int64
	outcome lockstep.Outcome
}

// A sim is a match, its clients and the network between them, all driven by one seed.
type sim struct {
	*testing.T
	random        *rand.Rand
	now           time.Time
	slices        int
	delay, jitter time.Duration // each way
	loss          float64
	flying        map[int][]func() // by the slice of arrival
	ballast       int
	seated        bool

	match  *lockstep.Match
	peers  []*peer
	lastID int64

	checksums map[uint32]uint32 // the first that was seen for each frame
	compared  int
	desyncs   []lockstep.Desync
	donations []donation
	restarts  int
	stranded  []int64
	doubted   []int64
	files     [][]byte
}

func newSim(t *testing.T, seed uint64) *sim {
	s := &sim{
		T: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), flying: map[int][]func(){}, checksums: map[uint32]uint32{},
		delay: 150 * time.Millisecond, jitter: 40 * time.Millisecond, loss: 0.05,
	}
	s.match = lockstep.New(lockstep.Rules{Kind: "tally", FrameRate: frameRate, InputDelay: 2, RollbackWindow: window, InputBytes: 2, Record: true}, seed, s)
	return s
}

func (s *sim) newGame(p *peer) func(uint64) client.Game {
	return func(seed uint64) client.Game {
		g := &tally{binary.BigEndian.AppendUint32(nil, uint32(seed)), p}
		for i := range s.ballast {
			g.state = append(g.state, byte(i%251))
		}
		return g
	}
}

// carry encodes a packet, and delivers it late or never.
func (s *sim) carry(p packets.Packet, deliver func(packets.Packet)) {
	if s.random.Float64() < s.loss {
		return
	}
	_, body, _, _ := packets.CutFrame(packets.AppendFrame(nil, p, 0))
	arrived := reflect.New(reflect.TypeOf(p).Elem()).Interface().(packets.Packet)
	if err := packets.Decode(arrived, body); err != nil {
		s.Fatal(err)
	}
	at := s.slices + max(1, int((s.delay+time.Duration((2*s.random.Float64()-1)*float64(s.jitter))+slice/2)/slice))
	s.flying[at] = append(s.flying[at], func() { deliver(arrived) })
}

func (s *sim) peer(id int64) *peer {
	return s.peers[slices.IndexFunc(s.peers, func(p *peer) bool { return p.id == id })]
}

func (s *sim) Send(player int64, packet packets.Packet) {
	p := s.peer(player)
	s.carry(packet, func(packet packets.Packet) {
		if !p.frozen {
			p.Receive(packet)
		}
	})
}

func (s *sim) Cost(player int64) time.Duration { return s.peer(player).cost }
func (s *sim) Seated() bool                    { return s.seated }
func (s *sim) Doubted(player int64)            { s.doubted = append(s.doubted, player) }
func (s *sim) Desynced(d lockstep.Desync)      { s.desyncs = append(s.desyncs, d) }
func (s *sim) Recorded(file []byte)            { s.files = append(s.files, file) }

func (s *sim) Donated(donor int64, outcome lockstep.Outcome) {
	s.donations = append(s.donations, donation{donor, outcome})
}

func (s *sim) Lost() {
	s.restarts++
	clear(s.checksums)
}

// add starts a client. Each has a worse link than those before.
func (s *sim) add(spectator bool) *peer {
	s.lastID++
	p := &peer{id: s.lastID, cost: time.Duration(s.lastID), leftAt: map[int64]uint32{}}
	s.peers = append(s.peers, p)
	s.start(p, spectator)
	return p
}

// start gives a client a new session, as when its program is started.
func (s *sim) start(p *peer, spectator bool) {
	rules := s.match.Start(s.now, p.id, spectator, &pb.CLGS_LOCKSTEP_START_REQ{})
	p.Session = client.NewSession(s.now, rules, s.newGame(p), func(packet packets.Packet) {
		s.carry(packet, func(packet packets.Packet) {
			if chunk, ok := packet.(*pb.CLGS_LOCKSTEP_CHUNK_NOT); ok && p.tamper != nil {
				p.tamper(chunk)
			}
			s.match.Receive(s.now, p.id, packet)
		})
	})
	p.OnConfirm = func(f client.Frame, g client.Game) {
		p.last = f
		for _, id := range f.Left {
			p.leftAt[id] = f.Number
		}
		switch first, seen := s.checksums[f.Number]; {
		case p.astray:
		case !seen:
			s.checksums[f.Number] = g.Checksum()
		case first != g.Checksum():
			s.Fatalf("player %d differs at frame %d", p.id, f.Number)
		default:
			s.compared++
		}
	}
}

func (s *sim) remove(p *peer) {
	s.match.Leave(p.id)
	p.frozen = true
	s.peers = slices.DeleteFunc(s.peers, func(q *peer) bool { return q == p })
}

// run lets the time of a number of frames pass.
func (s *sim) run(frames int) {
	for range frames * slicesPerFrame {
		s.slices, s.now = s.slices+1, s.now.Add(slice)
		for _, deliver := range s.flying[s.slices] {
			deliver()
		}
		delete(s.flying, s.slices)
		if s.slices%slicesPerFrame == 0 {
			s.match.Tick(s.now)
		}
		for _, p := range s.peers {
			if !p.frozen && (s.slices+int(p.id))%slicesPerFrame == 0 {
				s.advance(p)
			}
		}
	}
}

func (s *sim) advance(p *peer) {
	if !p.steady && s.random.IntN(10) == 0 {
		p.input = []byte{byte(s.random.Uint32()), 1}[:s.random.IntN(3)]
	}
	if err := p.Advance(s.now, p.input); err != nil {
		s.Fatal(err)
	}
	if at := p.Status(); at.Frame > at.Confirmed+window {
		s.Fatalf("player %d predicts beyond the window: %+v", p.id, at)
	}
}

func (s *sim) until(what string, done func() bool) {
	s.Helper()
	for frames := 0; !done(); frames++ {
		if frames > 40*frameRate {
			s.Fatalf("%s: not within 40 s; donations %v, desyncs %v", what, s.donations, s.desyncs)
		}
		s.run(1)
	}
}

// players adds some, and lets the match get past the time in which newcomers begin from the seed.
func (s *sim) players(n int) (added []*peer) {
	s.Helper()
	for range n {
		added = append(added, s.add(false))
	}
	s.until("all play", func() bool { return !slices.ContainsFunc(added, func(p *peer) bool { return !p.Status().Playing }) })
	s.run(2 * frameRate)
	return added
}

func (s *sim) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// inputOf returns a player's input in the last frame that p has confirmed.
func (p *peer) inputOf(other *peer) (data string, present bool) {
	for _, in := range p.last.Inputs {
		if in.Player == other.id {
			return string(in.Data), true
		}
	}
	return "", false
}

func (s *sim) Stranded(player int64) {
	s.stranded = append(s.stranded, player)
	s.match.Leave(player)
}
