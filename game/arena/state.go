package arena

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/lamina-mmo/lamina/client/fixed"
)

// A saved state is little-endian words of 32 bits:
//
//	head    players, balls, the generator (4)
//	player  body, id (2), seat, score, rest
//	ball    body, seat
//	body    x, y, and the velocity's x, y
const (
	headSize   = 6 * 4
	playerSize = 9 * 4
	ballSize   = 5 * 4
)

// Save returns the whole state.
func (a *Arena) Save() []byte {
	return a.appendState(make([]byte, 0, headSize+len(a.Players)*playerSize+len(a.Balls)*ballSize))
}

// Checksum hashes the words of the saved state.
func (a *Arena) Checksum() uint32 {
	a.scratch = a.appendState(a.scratch[:0])
	hash := uint32(2166136261)
	for r := reader(a.scratch); len(r) > 0; {
		hash = (hash ^ r.word()) * 16777619
		hash ^= hash >> 15
	}
	return hash
}

func (a *Arena) appendState(out []byte) []byte {
	put := func(words ...uint32) {
		for _, word := range words {
			out = binary.LittleEndian.AppendUint32(out, word)
		}
	}
	put(uint32(len(a.Players)), uint32(len(a.Balls)))
	put(a.rand[:]...)
	body := func(b Body) { put(uint32(b.At.X), uint32(b.At.Y), uint32(b.Velocity.X), uint32(b.Velocity.Y)) }
	for _, p := range a.Players {
		body(p.Body)
		put(uint32(p.ID), uint32(p.ID>>32), uint32(p.Seat), uint32(p.Score), uint32(p.Rest))
	}
	for _, b := range a.Balls {
		body(b.Body)
		put(uint32(b.Seat))
	}
	return out
}

// Load replaces the whole state, with the number of balls too. If it fails, nothing has changed.
func (a *Arena) Load(state []byte) error {
	if len(state) < headSize {
		return fmt.Errorf("arena: a state of %d bytes is too short", len(state))
	}
	r := reader(state)
	players, balls := int64(r.word()), int64(r.word())
	if int64(len(state)) != headSize+players*playerSize+balls*ballSize {
		return fmt.Errorf("arena: %d players and %d balls do not take %d bytes", players, balls, len(state))
	}
	next := Arena{
		rand:    fixed.Rand{r.word(), r.word(), r.word(), r.word()},
		Players: make([]Player, players), Balls: make([]Ball, balls), scratch: a.scratch,
	}
	for i := range next.Players {
		p := Player{r.body(), int64(r.word()) | int64(r.word())<<32, int32(r.word()), int32(r.word()), int32(r.word())}
		if !p.onTable() || p.Seat < 1 || p.Rest < 0 || i > 0 && p.ID <= next.Players[i-1].ID {
			return fmt.Errorf("arena: player %d is off the table, out of order, or has a bad seat or rest", p.ID)
		}
		next.Players[i] = p
	}
	for i := range next.Balls {
		if next.Balls[i] = (Ball{r.body(), int32(r.word())}); !next.Balls[i].onTable() {
			return errors.New("arena: a ball is off the table")
		}
	}
	*a = next
	return nil
}

func (b *Body) onTable() bool {
	return -halfWidth <= b.At.X && b.At.X <= halfWidth && -halfHeight <= b.At.Y && b.At.Y <= halfHeight
}

// reader takes words from a state whose length has been checked.
type reader []byte

func (r *reader) word() uint32 {
	word := binary.LittleEndian.Uint32(*r)
	*r = (*r)[4:]
	return word
}

func (r *reader) vec() fixed.Vec { return fixed.Vec{X: fixed.Num(r.word()), Y: fixed.Num(r.word())} }

func (r *reader) body() Body { return Body{r.vec(), r.vec()} }
