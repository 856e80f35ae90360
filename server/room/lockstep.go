package room

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
	"github.com/lamina-mmo/lamina/server/room/internal/lockstep"
)

// Lockstep is a kind of room in which every client runs the game, and only inputs travel.
// Package client/lockstep is the other side.
type Lockstep struct {
	Name                 string
	Capacity, Spectators int
	// FrameRate is the frames in a second, up to 120; 30 by default.
	FrameRate int
	// InputDelay is the frames between an input and its effect. More means fewer rollbacks.
	InputDelay int
	// RollbackWindow is the most frames that a client predicts; two thirds of a second's by
	// default. With the delay it should cover a round trip, and may come to 120.
	RollbackWindow int
	// InputBytes is the size of the largest input; 16 by default.
	// Capacity * (InputBytes + 16) may come to 2,048.
	InputBytes int

	// OnDesync, if set, is told of each member whose state has differed. It may not wait.
	OnDesync func(*user.Turn, Desync)
	// Save, if set, is given each match that has ended, as a file that client/lockstep
	// replays. It runs on a goroutine of its own, and an error or a panic is logged.
	Save func(room string, file []byte) error
}

// A Desync is a member whose checksum has differed from the majority's. It is given their state.
type Desync struct {
	Room   string
	Player int64
	// Frame is the first that differed.
	Frame            uint32
	Checksum, Agreed uint32
}

const (
	maxFrameRate  = 120
	maxLead       = 120
	maxFrameBytes = 2048
	inputOverhead = 16
)

// Lockstep declares a kind of room.
func (r *Rooms) Lockstep(k Lockstep) {
	rules := lockstep.Rules{Kind: k.Name, FrameRate: cmp.Or(k.FrameRate, 30), InputDelay: k.InputDelay, InputBytes: cmp.Or(k.InputBytes, 16), Record: k.Save != nil}
	rules.RollbackWindow = cmp.Or(k.RollbackWindow, max(1, rules.FrameRate*2/3))
	switch {
	case rules.FrameRate < 1 || rules.FrameRate > maxFrameRate:
		panic(fmt.Sprintf("room: the FrameRate of %s must be from 1 to %d", k.Name, maxFrameRate))
	case rules.InputDelay < 0 || rules.RollbackWindow < 0 || rules.InputDelay+rules.RollbackWindow > maxLead:
		panic(fmt.Sprintf("room: the InputDelay and RollbackWindow of %s may not be negative, and may come to %d frames", k.Name, maxLead))
	case rules.InputBytes < 0 || k.Capacity*(rules.InputBytes+inputOverhead) > maxFrameBytes:
		panic(fmt.Sprintf("room: the InputBytes of %s may not be negative, and Capacity * (InputBytes + %d) may come to %d", k.Name, inputOverhead, maxFrameBytes))
	}
	kind := r.lockstep.NewKind(rules)
	kind.Save = k.Save
	if k.OnDesync != nil {
		kind.OnDesync = func(t *user.Turn, room string, d lockstep.Desync) {
			k.OnDesync(t, Desync{room, d.Player, d.Frame, d.Checksum, d.Agreed})
		}
	}
	r.lobby.Declare(lobby.Kind{
		Name: k.Name, Mode: pb.RoomMode_ROOM_MODE_LOCKSTEP, Capacity: k.Capacity, Spectators: k.Spectators,
		Tick: time.Second / time.Duration(rules.FrameRate), Open: kind.Open,
	})
}

// SaveIn returns a [Lockstep.Save] that writes each match to a new file in a folder, as ROOM-NUMBER.match.
func SaveIn(folder string) func(room string, file []byte) error {
	return func(room string, file []byte) error {
		if err := os.MkdirAll(folder, 0o750); err != nil {
			return err
		}
		f, err := os.CreateTemp(folder, url.PathEscape(room)+"-*.match")
		if err != nil {
			return err
		}
		_, err = f.Write(file)
		return errors.Join(err, f.Close())
	}
}
