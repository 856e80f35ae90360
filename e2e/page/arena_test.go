package page

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/game/arena"
	bt "github.com/lamina-mmo/lamina/internal/testkit/browsertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A rival is a Go client in the arena, which chases balls.
type rival struct {
	t     *testing.T
	name  string
	id    int64
	lobby *room.Lobby
	match *lockstep.Match
	claim atomic.Pointer[string] // a result that it reports ahead of the match's end

	mu        sync.Mutex
	checksums map[uint32]uint32 // by frame
	keys      byte              // its own next input
	pressed   byte              // every key that another player has pressed
}

// A rivalsMatch ends when the test says so, as playing to the end would take too long.
type rivalsMatch struct {
	arena.Match
	rival *rival
}

func (m rivalsMatch) MatchResult(frame uint32) ([]byte, bool) {
	if claim := m.rival.claim.Load(); claim != nil {
		return []byte(*claim), true
	}
	return m.Match.MatchResult(frame)
}

func newRival(t *testing.T, addr, name string) *rival {
	t.Helper()
	c, err := client.Dial(t.Context(), addr, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	login, err := c.Login(t.Context(), &pb.CLGS_LOGIN_REQ{Name: name, DeviceKey: strings.Repeat("k", 32), Create: true})
	if err != nil {
		t.Fatal(err)
	}
	return &rival{t: t, name: name, id: login.PlayerId, lobby: room.NewLobby(c, room.Options{}), checksums: map[uint32]uint32{}}
}

func (r *rival) play(in *room.Room, err error) {
	r.t.Helper()
	if err == nil {
		r.match, err = lockstep.Play(r.t.Context(), in, lockstep.Options{
			New:       func(seed uint64) lockstep.Game { return rivalsMatch{arena.NewMatch(seed), r} },
			Input:     func() []byte { return []byte{r.keys} },
			OnConfirm: r.confirm,
		})
	}
	if err != nil {
		r.t.Fatal(err)
	}
	r.until("is in the match", func() bool { return r.match.Status().Playing })
}

func (r *rival) confirm(frame lockstep.Frame, game lockstep.Game) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checksums[frame.Number] = game.Checksum()
	for _, input := range frame.Inputs {
		if input.Player != r.id && len(input.Data) > 0 {
			r.pressed |= input.Data[0]
		}
	}
	a := game.(rivalsMatch)
	for _, p := range a.Players {
		if p.ID != r.id {
			continue
		}
		if p.Score >= arena.Goal/3 { // It must not end the match before the test does.
			r.keys = 0
			continue
		}
		way := a.Balls[(int(frame.Number)/45+7*int(p.Seat))%len(a.Balls)].At.Sub(p.At)
		r.keys = arena.Dash | arena.Right | arena.Down
		if way.X < 0 {
			r.keys ^= arena.Right | arena.Left
		}
		if way.Y < 0 {
			r.keys ^= arena.Down | arena.Up
		}
	}
}

func (r *rival) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(45 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s %s", r.name, what)
		}
	}
}

// sees waits until another player has pressed some keys.
func (r *rival) sees(keys byte) {
	r.t.Helper()
	r.until("sees the keys", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.pressed&keys == keys
	})
}

// agrees compares the checksums that the page shows over a number of frames. The server compares all the others.
func (r *rival) agrees(tab *bt.Tab, frames uint32) {
	r.t.Helper()
	start := r.match.Status().Confirmed
	var line string
	for frame := uint32(0); frame < start+frames; {
		tab.Until(fmt.Sprintf(`document.querySelector("#sync").textContent !== %q`, line))
		line = bt.Eval[string](tab, `document.querySelector("#sync").textContent`)
		var checksum uint32
		if _, err := fmt.Sscanf(line, "Frame %d · %x\n", &frame, &checksum); err != nil {
			r.t.Fatalf("the page says %q: %v", line, err)
		}
		r.until("reaches the page's frame", func() bool { return r.match.Status().Confirmed >= frame })
		r.mu.Lock()
		own := r.checksums[frame]
		r.mu.Unlock()
		if frame > start && own != checksum {
			r.t.Fatalf("frame %d has the checksum %08x in Chromium, and %08x in Go", frame, checksum, own)
		}
	}
	if status := r.match.Status(); status.Desync != 0 || status.Refusals != 0 {
		r.t.Fatalf("%s has needed a repair: %+v", r.name, status)
	}
}

// joinedAfter checks that the rival began from a snapshot of a later frame.
func (r *rival) joinedAfter(frame uint32) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, played := r.checksums[frame]; played {
		r.t.Errorf("%s has played frame %d, so it got no later snapshot", r.name, frame)
	}
}

// arena has Go clients and Chromium play one match.
func (p *table) arena() {
	t, cluster, ann := p.t, p.cluster, p.ann
	mira := newRival(t, cluster.Servers[1].Addr, "Mira")
	mira.play(mira.lobby.Create(t.Context(), &pb.CLGS_ROOM_CREATE_REQ{Kind: "arena", Title: "Pockets"}))
	id := mira.lobby.Current().ID()

	// Chromium joins in progress, from another server.
	ann.See("#room-list", "Pockets 1/8")
	ann.Click("#room-list button", "Join")
	ann.See("#scores", "Ann")
	ann.Hold("KeyD", func() {
		mira.sees(arena.Right)
		ann.Hold("Space", func() { mira.sees(arena.Dash) })
	})
	mira.agrees(ann, 20)

	// Left alone, it is the only donor.
	if err := mira.lobby.Current().Leave(t.Context()); err != nil {
		t.Fatal(err)
	}
	ann.SeeNo("#scores", "Mira")
	odo := newRival(t, cluster.Servers[0].Addr, "Odo")
	odo.play(odo.lobby.Join(t.Context(), &pb.CLGS_ROOM_JOIN_REQ{Room: id}))
	odo.joinedAfter(mira.match.Status().Confirmed)
	ann.Run(`socket.close()`)
	ann.Hold("KeyW", func() { odo.sees(arena.Up) })
	odo.agrees(ann, 20)
	if *screenshots != "" {
		mira.play(mira.lobby.Join(t.Context(), &pb.CLGS_ROOM_JOIN_REQ{Room: id}))
		ann.Hold("KeyA", func() { odo.agrees(ann, 300) })
		ann.Hold("KeyS", func() { odo.agrees(ann, 15) })
		ann.Hold("KeyD", func() { odo.agrees(ann, 20) })
		screenshot(ann, "arena")
	}

	// A reload leads back into the match, while the avatar stays out of the world.
	ann.Reload()
	ann.See("#room-id", id)
	ann.See("#scores", "Odo")
	odo.agrees(ann, 10)
	p.bob.Until("!" + sighted("Ann at .*"))

	// Walking keys went to the arena only.
	ann.Click("#stay button", "Leave")
	p.bob.Until(sighted("Ann at 48, 48"))
	ann.Click("#room-list button", "Watch")
	ann.See("#stay", "Ann watching")
	ann.See("#sync", "Frame")
	odo.agrees(ann, 15)
	ann.SeeNo("#scores", "Ann")
	ann.Click("#stay button", "Leave")

	ann.Type("#lobby [name=room]", id+"\r")
	ann.See("#scores", "Ann")
	ann.Click("#stay button", "Leave")
	ann.Click("#lobby button", "Quick match")
	ann.See("#room-id", id)

	// Two of the three players report an end.
	if mira.lobby.Current() == nil {
		mira.play(mira.lobby.Join(t.Context(), &pb.CLGS_ROOM_JOIN_REQ{Room: id}))
	}
	ann.See("#stay", "Mira")
	claim := fmt.Sprintf("%d 10\n%d 4\n", odo.id, mira.id)
	last := odo.lobby.Current()
	mira.claim.Store(&claim)
	odo.claim.Store(&claim)
	ann.See("#result", "Odo wins.")
	ann.See("#place", "meadow")
	screenshot(ann, "result")
	ann.Click("#result button", "Close")
	odo.until("has left the room", func() bool { return last.Err() != nil })
	if result, over := last.Result(); !over || string(result) != claim {
		t.Errorf("Odo's room has ended with %q and %v", result, last.Err())
	}
	odo.until("learns the result as a player who has restarted does", func() bool {
		_, err := odo.lobby.Return(t.Context())
		return errors.Is(err, room.ErrNoPlace) && string(odo.lobby.Ending().GetResult()) == claim
	})

	for _, r := range []*rival{mira, odo} { // the servers have few places
		if err := r.lobby.Client().Logout(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

// room has the party open a hidden room together.
func (p *table) room() {
	p.ann.Click("#lobby [name=party]", "")
	p.ann.Click("#lobby [name=hidden]", "")
	p.ann.Type("#lobby [name=title]", "<b>Ours</b>\r")
	p.bob.See("#rooms .card", "Ann holds a place for you in <b>Ours</b>")
	p.bob.Click("#rooms button", "Accept")
	for _, tab := range []*bt.Tab{p.ann, p.bob} {
		tab.See("#stay", "Ann")
		tab.See("#scores", "Bob")
	}
	say(p.ann, "Room", "Good luck!")
	p.bob.See("#chat .room", "Ann Good luck!")
	for _, tab := range []*bt.Tab{p.ann, p.bob} {
		tab.Click("#stay button", "Leave")
		tab.See("#world", "")
	}
}
