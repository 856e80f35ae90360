package snapshot_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/lamina-mmo/lamina/internal/replica/snapshot" //nolint:revive // the tests read better in its terms
)

const sight = 600

// Its variables are a public number, a public text, a private number and a hidden one.
var (
	class  = &Class{Variables: 4, Texts: Variable(1), Public: Variable(0) | Variable(1), Private: Variable(2), Priority: 1}
	format = &Format{Classes: []*Class{class}, Width: 3200, Height: 3200}
)

type scene struct {
	*Source
	ids uint64
}

func newScene(f *Format) *scene { return &scene{Source: NewSource(f, sight)} }

func (s *scene) Move(e *Entity, x, y int32) { s.Source.Move(e, x, y, 0) }

func (s *scene) spawn(x, y int32) *Entity {
	s.ids++
	return s.Add(State{ID: s.ids, Class: class, Owner: int64(s.ids), X: x, Y: y, Values: make([]Value, 4)}, true)
}

// A client is a view, a replica, and what is on its way between them.
type client struct {
	view     View
	replica  Replica
	inFlight map[uint32][]func() // by the tick of arrival
	received int
}

func newClient(eye *Entity) *client {
	return &client{view: View{Eye: eye}, replica: Replica{Format: format}, inFlight: map[uint32][]func(){}}
}

// tick sends a snapshot. delay gives each packet's ticks on the way, or -1 if it is lost.
func (c *client) tick(s *scene, budget int, delay func() int) (size int) {
	send := func(arrive func()) {
		if d := delay(); d >= 0 {
			c.inFlight[s.Tick()+uint32(d)] = append(c.inFlight[s.Tick()+uint32(d)], arrive)
		}
	}
	records, seq := c.view.Encode(s.Source, nil, budget)
	if seq != 0 {
		send(func() {
			applied, err := c.replica.Apply(seq, records)
			if err != nil {
				panic(err)
			}
			c.received++
			if applied {
				send(func() { c.view.Ack(seq) })
			}
		})
	}
	for i := 0; i < len(c.inFlight[s.Tick()]); i++ {
		c.inFlight[s.Tick()][i]()
	}
	return len(records)
}

func atOnce() int { return 0 }

func (c *client) ids() (ids []uint64) {
	for seen := range c.replica.All {
		ids = append(ids, seen.ID)
	}
	slices.Sort(ids)
	return ids
}

// fault says how the client's view differs from what it should see.
func (c *client) fault(s *scene) string {
	copies := map[uint64]State{}
	for seen := range c.replica.All {
		copies[seen.ID] = seen.State
	}
	held := len(copies)
	for e := range s.All {
		got, seen := copies[e.ID]
		delete(copies, e.ID)
		want, distance := slices.Clone(e.Values), 0.0
		if eye := c.view.Eye; eye != nil {
			distance = math.Hypot(float64(e.X-eye.X), float64(e.Y-eye.Y))
			want[3] = (Value{})
			if e != eye {
				want[2] = Value{}
			}
		}
		switch {
		case !seen && distance <= sight && (c.view.Limit == 0 || held < c.view.Limit), seen && distance > sight*1.1:
			return fmt.Sprintf("entity %d at distance %.0f: seen is %t", e.ID, distance, seen)
		case seen && (got.X != e.X || got.Y != e.Y || !slices.Equal(got.Values, want)):
			return fmt.Sprintf("has %v for %v", got, e.State)
		}
	}
	if len(copies) > 0 {
		return fmt.Sprint("ghosts: ", copies)
	}
	return ""
}

func TestViewsConvergeUnderLossDelayAndReordering(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		loss, jitter := rapid.Float64Range(0, 0.4).Draw(t, "loss"), rapid.IntRange(0, 12).Draw(t, "jitter")
		budget := rapid.SampledFrom([]int{30, 100, 1000}).Draw(t, "budget")
		delay := func() int {
			if random.Float64() < loss {
				return -1
			}
			return random.IntN(jitter + 1)
		}
		s := newScene(format)
		near := func() int32 { return 800 + random.Int32N(1600) }
		walker, bystander := s.spawn(near(), near()), s.spawn(1600, 1600)
		clients := []*client{newClient(walker), newClient(bystander), newClient(nil), newClient(walker)}
		clients[3].view.Limit = rapid.IntRange(2, 12).Draw(t, "limit")
		entities := []*Entity{walker}
		change := func() {
			switch i := random.IntN(len(entities)); random.IntN(6) {
			case 0:
				entities = append(entities, s.spawn(near(), near()))
			case 1:
				if i > 0 {
					s.Remove(entities[i])
					entities = slices.Delete(entities, i, i+1)
				}
			case 2:
				s.Set(entities[i], 1, Value{Text: []string{"", "a", "longer"}[random.IntN(3)]})
			case 3:
				s.Set(entities[i], []int{0, 2, 3}[random.IntN(3)], Value{Number: random.Int64N(5) - 2})
			default:
				s.Move(entities[i], entities[i].X+random.Int32N(601)-300, entities[i].Y+random.Int32N(601)-300)
			}
		}
		const busy, calm = 150, 4000
		for tick := range busy + calm {
			for n := random.IntN(12); n > 0 && tick < busy; n-- {
				change()
			}
			for _, c := range clients {
				c.tick(s, budget, delay)
			}
			s.Advance()
			if tick == busy+calm/10 && !slices.ContainsFunc(clients, func(c *client) bool { return c.fault(s) != "" }) {
				break
			}
		}
		for i, c := range clients {
			if fault := c.fault(s); fault != "" {
				t.Fatalf("client %d: %s", i, fault)
			}
		}
	})
}

func TestAClientWithRoomForEverythingIsUpToDateAfterEachSnapshot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		s := newScene(format)
		c := newClient(s.spawn(1600, 1600))
		entities := []*Entity{c.view.Eye}
		for range 40 {
			entities = append(entities, s.spawn(900+random.Int32N(1400), 900+random.Int32N(1400)))
		}
		for tick := range 200 {
			for range random.IntN(20) {
				switch i := random.IntN(len(entities)); random.IntN(8) {
				case 0: // The new entity gets the old one's handle, and is in the same place.
					if old := entities[i]; i > 0 {
						s.Remove(old)
						entities[i] = s.spawn(old.X, old.Y)
					}
				case 1:
					s.Set(entities[i], 0, Value{Number: random.Int64N(3)})
				default:
					s.Move(entities[i], entities[i].X+random.Int32N(101)-50, entities[i].Y+random.Int32N(101)-50)
				}
			}
			// Most snapshots have room, so the view goes back and forth between its two ways of keeping entities.
			budget, before := []int{20, 10000, 10000, 10000}[random.IntN(4)], c.received
			c.tick(s, budget, func() int { return min(random.IntN(5)-1, 0) })
			if fault := c.fault(s); budget > 20 && c.received > before && fault != "" {
				t.Fatalf("at tick %d: %s", tick, fault)
			}
			s.Advance()
		}
	})
}

func TestAnEntityAtTheEdgeDoesNotFlicker(t *testing.T) {
	s := newScene(format)
	c, other := newClient(s.spawn(0, 0)), s.spawn(3000, 0)
	for _, step := range []struct {
		x    int32
		seen bool
	}{{601, false}, {600, true}, {601, true}, {660, true}, {661, false}, {650, false}, {599, true}} {
		s.Move(other, step.x, 0)
		c.tick(s, 1000, atOnce)
		s.Advance()
		if seen := len(c.ids()) == 2; seen != step.seen {
			t.Errorf("at %d, seen is %t", step.x, seen)
		}
	}
}

func TestAMoveIsFiveBytesAndEncodedOnce(t *testing.T) {
	s := newScene(format)
	var clients []*client
	for i := range int32(100) {
		clients = append(clients, newClient(s.spawn(1000+i, 1000)))
	}
	all := func() (size int) {
		for _, c := range clients {
			size = c.tick(s, 10000, atOnce)
		}
		s.Advance()
		return size
	}
	all()
	if size := all(); size != 0 {
		t.Errorf("%d bytes for a still scene", size)
	}
	before := s.Encoded
	for e := range s.All {
		s.Move(e, e.X, e.Y+1)
	}
	if size := all(); size > 5*100 || s.Encoded-before != 100 {
		t.Errorf("100 moves for 100 viewers: %d bytes each, %d records encoded", size, s.Encoded-before)
	}
}

func TestOverBudgetTheNearComeOftenerAndNoneStarves(t *testing.T) {
	s := newScene(format)
	c := newClient(s.spawn(0, 0))
	for i := range int32(50) {
		s.spawn(10+i*11, 0)
	}
	updates := map[uint64]int{}
	c.replica.Changed = func(seen *Copy, _ Op, _ Mask) { updates[seen.ID]++ }
	for tick := range int32(400) {
		for e := range s.All {
			s.Move(e, e.X, tick%2)
		}
		if size := c.tick(s, 60, atOnce); size > 60 {
			t.Fatalf("a snapshot of %d bytes", size)
		}
		s.Advance()
	}
	if own, near, far := updates[1], updates[2], updates[51]; own != 400 || near < 2*far || far < 20 {
		t.Errorf("updates of the eye: %d, the nearest: %d, the farthest: %d", own, near, far)
	}
}

func TestASlowClientGetsFewerSnapshotsAndNoBacklog(t *testing.T) {
	s := newScene(format)
	eye := s.spawn(0, 0)
	view := View{Eye: eye}
	var unread []uint32
	for tick := range int32(2000) {
		s.Move(eye, tick, 0)
		if _, seq := view.Encode(s.Source, nil, 1000); seq != 0 {
			unread = append(unread, seq)
		}
		if tick%5 == 0 { // it reads at a fifth of the rate
			view.Ack(unread[0])
			unread = unread[1:]
		}
		s.Advance()
	}
	if len(unread) > 8 {
		t.Errorf("%d snapshots wait", len(unread))
	}
}

func FuzzReplica(f *testing.F) {
	s := newScene(format)
	view := View{Eye: s.spawn(5, 5)}
	s.Set(s.spawn(9, 9), 1, Value{Text: "hi"})
	records, _ := view.Encode(s.Source, nil, 1000)
	f.Add(records)
	f.Fuzz(func(t *testing.T, records []byte) {
		r := Replica{Format: format}
		_, _ = r.Apply(1, records)
		for c := range r.All {
			if c.X < 0 || c.X > format.Width || c.Y < 0 || c.Y > format.Height || len(c.Values) != class.Variables {
				t.Errorf("took %v", c.State)
			}
		}
	})
}

// BenchmarkTick moves a crowd in which each sees about 50, and makes everybody's snapshot.
func BenchmarkTick(b *testing.B) {
	for _, crowd := range []int{500, 5000} {
		b.Run(fmt.Sprint(crowd), func(b *testing.B) {
			side := int32(math.Sqrt(float64(crowd) / 50 * math.Pi * sight * sight))
			s, random := newScene(&Format{Classes: format.Classes, Width: side, Height: side}), rand.New(rand.NewPCG(1, 1))
			views := make([]*View, crowd)
			for i := range views {
				views[i] = &View{Eye: s.spawn(random.Int32N(side), random.Int32N(side)), Limit: 200}
			}
			var buffer []byte
			for b.Loop() {
				for e := range s.All {
					s.Move(e, e.X+random.Int32N(13)-6, e.Y+random.Int32N(13)-6)
				}
				// The views are sorted and prefetched as in a zone's tick.
				if s.Tick()%SortTicks == 1 {
					slices.SortFunc(views, func(a, b *View) int { return s.ComparePlaces(&a.Eye.State, &b.Eye.State) })
				}
				for i, v := range views {
					Prefetch(views[(i+1)%crowd], views[(i+2)%crowd])
					var seq uint32
					buffer, seq = v.Encode(s.Source, buffer[:0], 1000)
					v.Ack(seq)
				}
				s.Advance()
			}
		})
	}
}
