package mapactor_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/hostmap"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A yard is a map on which each command leaves a sign with its text.
type yard struct {
	*mapactor.Kind
	actor *hostmap.Actor
	signs hostmap.Class
	saved []byte
}

func newYard() *yard {
	atlas := hostmap.New()
	y := &yard{signs: atlas.Class("sign")}
	text, written := y.signs.Text("text", hostmap.Everyone), atlas.Avatars().Number("written", 1, hostmap.Owner)
	atlas.Map(hostmap.Map{Name: "yard", Width: 10, Height: 10}, func(a *hostmap.Actor, saved []byte) (hostmap.Logic, error) {
		y.actor, y.saved = a, saved
		if string(saved) == "nonsense" {
			return hostmap.Logic{}, errors.New("nonsense")
		}
		return hostmap.Logic{
			Save: func() []byte { return []byte("kept") },
			Command: func(avatar *hostmap.Entity, command []byte) {
				if sign, err := a.Spawn(y.signs, avatar.Position(), avatar.Owner()); err == nil {
					text.Set(sign, string(command))
					written.Set(avatar, written.Get(avatar)+1)
				}
			},
		}, nil
	})
	y.Kind = (*mapactor.Atlas)(atlas).Kind("yard")
	return y
}

func roster(term, seat uint32) *pb.GSCL_HOST_ROSTER_NOT {
	return &pb.GSCL_HOST_ROSTER_NOT{Term: term, Serial: uint64(term) << 40, Version: seat, Guests: []*pb.GSCL_HOST_ROSTER_NOT_Guest{{Player: 7, Name: "Ann", Seat: seat}}}
}

func (y *yard) run(t testing.TB, data []byte, r *pb.GSCL_HOST_ROSTER_NOT) *mapactor.Actor {
	t.Helper()
	from, err := y.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	d, err := y.Run(from, r, 1)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func played(t testing.TB, y *yard) []byte {
	d := y.run(t, nil, roster(1, 1))
	y.actor.Entity(7).MoveTo(hostmap.Point{X: 3, Y: 4})
	d.Hear(time.Time{}, &pb.CLCL_HOSTED_UP_NOT{Term: 1, Player: 7, Command: []byte("hello")})
	return d.Checkpoint().Bytes()
}

func TestASuccessorGoesOnFromACheckpoint(t *testing.T) {
	y := newYard()
	data := played(t, y)
	d := y.run(t, data, roster(2, 1))
	if !bytes.Equal(d.Checkpoint().Bytes(), data) || string(y.saved) != "kept" || y.actor.Entity(7).Position().X != 3 {
		t.Error("the map has changed on its way")
	}
	for _, up := range []*pb.CLCL_HOSTED_UP_NOT{{Term: 1, Player: 7}, {Term: 2, Player: 8}, {Term: 2, Player: 7}} {
		up.Command = []byte("again")
		d.Hear(time.Time{}, up)
	}
	ids := map[uint64]bool{}
	for sign := range y.actor.All(y.signs) {
		ids[sign.ID()] = true
	}
	if len(ids) != 2 {
		t.Errorf("there are signs %v; want the old one, and one from the present term's guest", ids)
	}
	y.run(t, data, roster(2, 5))
	if y.actor.Entity(7).Position().X != 0 {
		t.Error("a later visit has got the avatar of an earlier")
	}
}

func TestBadCheckpointsAreRefused(t *testing.T) {
	sign := func(text string) *pb.MapEntity { return &pb.MapEntity{Class: 1, Texts: []string{text}} }
	var crowd []*pb.MapEntity
	for range 1001 {
		crowd = append(crowd, sign(""))
	}
	for cause, c := range map[string]*pb.MapCheckpoint{
		"can have 32768":  {Logic: make([]byte, 32<<10)},
		"no class":        {Entities: []*pb.MapEntity{{Class: 2}}},
		"serial":          {Entities: []*pb.MapEntity{{Serial: 1 << 62}}},
		"out of bounds":   {Entities: []*pb.MapEntity{{X: 321}}},
		"other variables": {Entities: []*pb.MapEntity{{Class: 1}}},
		"control":         {Entities: []*pb.MapEntity{sign("\x1b")}},
		"2^53":            {Entities: []*pb.MapEntity{{Numbers: []int64{1 << 60}}}},
		"over 1000":       {Entities: crowd},
	} {
		data, _ := c.MarshalVT()
		if _, err := newYard().Parse(data); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func TestAClassIsRefusedOrFitsAParcel(t *testing.T) {
	for count := 1; count <= 8; count++ {
		atlas := hostmap.New()
		books := atlas.Class("book")
		var pages []hostmap.Text
		for i := range count {
			pages = append(pages, books.Text(string(rune('a'+i)), hostmap.Everyone))
		}
		full := strings.Repeat("x", 256)
		atlas.Map(hostmap.Map{Name: "library", Width: 10, Height: 10}, func(a *hostmap.Actor, _ []byte) (hostmap.Logic, error) {
			book, err := a.Spawn(books, hostmap.Point{}, 7)
			for _, page := range pages {
				page.Set(book, full)
			}
			return hostmap.Logic{}, err
		})
		if err := (*mapactor.Atlas)(atlas).Check(); (err != nil) != (count > 6) {
			t.Fatalf("with %d texts: %v", count, err)
		} else if err != nil {
			continue
		}
		r := roster(1, 1)
		r.Guests[0].Name = full
		d := (&yard{Kind: (*mapactor.Atlas)(atlas).Kind("library")}).run(t, nil, r)
		d.Hear(time.Time{}, &pb.CLCL_HOSTED_UP_NOT{Term: 1, Player: 7, Start: 1})
		parcels, _ := d.Tick(time.Time{})
		if size := parcels[0].SizeVT(); size < (count+1)*len(full) || size > mapactor.MaxParcel {
			t.Errorf("with %d texts, a parcel has %d bytes", count, size)
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	f.Add(played(f, newYard()))
	f.Fuzz(func(t *testing.T, data []byte) {
		y := newYard()
		from, err := y.Parse(data)
		if err != nil {
			return
		}
		d, err := y.Run(from, roster(2, 1), 1)
		if err != nil {
			return
		}
		d.Hear(time.Time{}, &pb.CLCL_HOSTED_UP_NOT{Term: 2, Player: 7, Start: 1})
		if parcels, _ := d.Tick(time.Time{}); len(parcels) != 1 || parcels[0].Snapshot == nil {
			t.Errorf("the guest has got %v", parcels)
		}
		if again := d.Checkpoint().Bytes(); len(again) <= 32<<10 {
			y.run(t, again, roster(3, 1))
		}
	})
}
