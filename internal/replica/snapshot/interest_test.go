package snapshot_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/lamina-mmo/lamina/internal/replica/snapshot" //nolint:revive // the tests read better in its terms
)

func TestAViewInACrowdHoldsTheNearestAndMostImportant(t *testing.T) {
	boss := &Class{Index: 1, Priority: 10}
	f := &Format{Classes: []*Class{class, boss}, Width: 3200, Height: 3200}
	s, random := newScene(f), rand.New(rand.NewPCG(1, 1))
	c := newClient(s.spawn(1000, 1000))
	c.view.Limit, c.replica.Format = 20, f
	for range 1000 {
		s.spawn(1400+random.Int32N(100), 950+random.Int32N(100))
	}
	settle := func() {
		for range 60 {
			c.tick(s, 1000, atOnce)
			s.Advance()
			if n := len(c.ids()); n > 20 {
				t.Fatalf("the client has %d entities", n)
			}
		}
	}
	settle()
	wanted := []uint64{1, s.Add(State{ID: 9999, Class: boss, X: 1590, Y: 1000}, true).ID, s.spawn(1590, 1000).ID}
	c.view.Friends = []int64{int64(wanted[2])}
	for i := range int32(17) {
		wanted = append(wanted, s.spawn(1000, 900+i*10).ID)
	}
	settle()
	if slices.Sort(wanted); !slices.Equal(c.ids(), wanted) {
		t.Errorf("the client has %v, want %v", c.ids(), wanted)
	}
}

func TestAMillingCrowdDoesNotFlicker(t *testing.T) {
	s, random := newScene(format), rand.New(rand.NewPCG(1, 1))
	c := newClient(s.spawn(1000, 1000))
	c.view.Limit = 20
	for range 500 {
		s.spawn(1000, 1000)
	}
	creates := 0
	c.replica.Changed = func(_ *Copy, op Op, _ Mask) {
		if op == Create {
			creates++
		}
	}
	for range 100 {
		for e := range s.All {
			s.Move(e, 970+random.Int32N(60), 970+random.Int32N(60))
		}
		c.tick(s, 1000, atOnce)
		s.Advance()
	}
	if creates != 20 {
		t.Errorf("%d entities have come into a view of 20", creates)
	}
}

// BenchmarkCrowd makes the snapshots of 3,000 who move on one spot.
func BenchmarkCrowd(b *testing.B) {
	s, random := newScene(format), rand.New(rand.NewPCG(1, 1))
	views := make([]View, 3000)
	for i := range views {
		views[i] = View{Eye: s.spawn(1000, 1000), Limit: 200}
	}
	var buffer []byte
	for b.Loop() {
		for e := range s.All {
			s.Move(e, 970+random.Int32N(60), 970+random.Int32N(60))
		}
		for i := range views {
			var seq uint32
			buffer, seq = views[i].Encode(s.Source, buffer[:0], 1000)
			views[i].Ack(seq)
		}
		s.Advance()
	}
}
