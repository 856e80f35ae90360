// Package arena is the reference game's lockstep match: players knock balls into
// the pockets of a table. game/web/src/arena is its twin, and must change with it.
// An Arena belongs to the goroutine that steps it.
package arena

import (
	"cmp"
	"slices"

	"github.com/lamina-mmo/lamina/client/fixed"
	"github.com/lamina-mmo/lamina/client/lockstep"
)

// PageObjects is the number of balls that the page starts a match with. A client that plays beside it must pass New the same.
const PageObjects = 24

// The bits of the one byte of input.
const (
	Left byte = 1 << iota
	Right
	Up
	Down
	Dash
)

// Lengths are from the table's middle, and times are in frames.
const (
	halfWidth    = 16 * fixed.One
	halfHeight   = 10 * fixed.One
	playerRadius = fixed.One * 8 / 10
	ballRadius   = fixed.One * 4 / 10
	pocketRadius = fixed.One * 5 / 2
	thrust       = fixed.One / 22
	dashSpeed    = fixed.One * 7 / 10
	dashPause    = 30
	playerGlide  = fixed.One * 86 / 100
	ballGlide    = fixed.One * 98 / 100
)

// Body is a disc on the table.
type Body struct{ At, Velocity fixed.Vec }

// Player is one player's disc.
type Player struct {
	Body
	ID    int64
	Seat  int32 // the lowest number from 1 that was free when it joined
	Score int32
	Rest  int32 // frames until it may dash again
}

// Ball is one of the objects.
type Ball struct {
	Body
	Seat int32 // of the player who touched it last, or zero
}

// Arena is the whole state of a match. Its fields are for reading.
type Arena struct {
	Players []Player // in order of id
	Balls   []Ball
	rand    fixed.Rand
	scratch []byte
}

var _ lockstep.Game = (*Arena)(nil)

// New returns a table with a number of balls, and no players.
func New(seed uint64, objects int) *Arena {
	a := &Arena{Balls: make([]Ball, objects), rand: fixed.NewRand(seed)}
	for i := range a.Balls {
		a.Balls[i] = a.serve()
	}
	return a
}

// Step plays one frame.
func (a *Arena) Step(frame lockstep.Frame) {
	for _, id := range frame.Left {
		a.leave(id)
	}
	for _, id := range frame.Joined {
		a.join(id)
	}
	for _, input := range frame.Inputs {
		if i, found := a.find(input.Player); found && len(input.Data) > 0 {
			a.Players[i].steer(input.Data[0])
		}
	}
	for i := range a.Players {
		p := &a.Players[i]
		p.Rest = max(p.Rest-1, 0)
		for j := range a.Players[:i] {
			if other := &a.Players[j]; p.near(&other.Body, 2*playerRadius) {
				p.bump(&other.Body)
			}
		}
	}
	for i := range a.Players {
		a.Players[i].glide(playerGlide, playerRadius)
	}
	for i := range a.Balls {
		a.roll(&a.Balls[i])
	}
}

func (a *Arena) find(id int64) (int, bool) {
	return slices.BinarySearchFunc(a.Players, id, func(p Player, id int64) int { return cmp.Compare(p.ID, id) })
}

func (a *Arena) seated(seat int32) int {
	return slices.IndexFunc(a.Players, func(p Player) bool { return p.Seat == seat })
}

func (a *Arena) join(id int64) {
	i, found := a.find(id)
	if found {
		return
	}
	p := Player{ID: id, Seat: 1}
	for a.seated(p.Seat) >= 0 {
		p.Seat++
	}
	p.At = fixed.Heading(a.rand.Between(0, fixed.One)).Scale(halfHeight - 2*playerRadius)
	a.Players = slices.Insert(a.Players, i, p)
}

func (a *Arena) leave(id int64) {
	i, found := a.find(id)
	if !found {
		return
	}
	for b := range a.Balls {
		if a.Balls[b].Seat == a.Players[i].Seat {
			a.Balls[b].Seat = 0
		}
	}
	a.Players = slices.Delete(a.Players, i, i+1)
}

// serve returns a ball that rolls out from the middle.
func (a *Arena) serve() Ball {
	way := fixed.Heading(a.rand.Between(0, fixed.One))
	return Ball{Body: Body{Velocity: way.Scale(a.rand.Between(fixed.One/50, fixed.One/5))}}
}

// roll moves a ball. Balls pass through one another, so a step's cost is linear in their number.
func (a *Arena) roll(b *Ball) {
	for i := range a.Players {
		if p := &a.Players[i]; b.near(&p.Body, playerRadius+ballRadius) {
			b.rebound(&p.Body)
			b.Seat = p.Seat
		}
	}
	b.glide(ballGlide, ballRadius)
	corner := Body{At: fixed.Vec{X: halfWidth, Y: halfHeight}}
	if !corner.near(&Body{At: fixed.Vec{X: b.At.X.Abs(), Y: b.At.Y.Abs()}}, pocketRadius) {
		return
	}
	if i := a.seated(b.Seat); i >= 0 {
		a.Players[i].Score++
	}
	*b = a.serve()
}

func (p *Player) steer(keys byte) {
	pull := func(key byte) fixed.Num { return fixed.Num(min(keys&key, 1)) }
	way := fixed.Vec{X: pull(Right) - pull(Left), Y: pull(Down) - pull(Up)}.Unit()
	p.Velocity = p.Velocity.Add(way.Scale(thrust))
	if keys&Dash != 0 && p.Rest == 0 && way != (fixed.Vec{}) {
		p.Velocity, p.Rest = way.Scale(dashSpeed), dashPause
	}
}
