package world

import (
	"fmt"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A Change is what has happened to an entity.
type Change uint8

// The changes. The server repeats itself until it is acknowledged, so Moved and
// Updated may bring nothing new.
const (
	Appeared Change = iota
	Moved           // only its position was sent
	Updated         // variables were sent, and perhaps its position
	Disappeared
)

// A Snapshot sums up one that has been applied.
type Snapshot struct {
	Tick       uint32 // the server's
	Input      uint32 // the last waypoint that it shows, as numbered by [View.Walk]
	Bytes      int    // of its records
	FrameBytes int    // of its whole frame
	Moved      int    // entities in sight already that it put somewhere new
	Corrected  bool   // the server has refused a move, or has moved the avatar itself
}

// sight is the entities of a view.
type sight struct {
	replica snapshot.Replica
	// An entity that has changed servers comes under a new handle, perhaps before
	// the old one is removed. This has the one that the server last spoke of.
	byID map[uint64]*snapshot.Copy

	// Of the latest snapshot. Only callbacks touch these.
	events []event
	moved  int
}

type event struct {
	id     uint64
	change Change
}

func formatOf(zone *pb.GSCL_ZONE_NOT, highest place) *snapshot.Format {
	f := &snapshot.Format{Width: int32(highest.x), Height: int32(highest.y), Rise: int32(highest.z)}
	for i, described := range zone.Classes {
		class := &snapshot.Class{Index: i, Variables: len(described.Variables)}
		for j, variable := range described.Variables {
			if variable.Precision == 0 {
				class.Texts |= snapshot.Variable(j)
			}
		}
		f.Classes = append(f.Classes, class)
	}
	return f
}

// Snapshot applies a snapshot, and runs the callbacks for it.
func (v Feed) Snapshot(s *pb.GSCL_SNAPSHOT_NOT) {
	summary, applied, err := v.apply(s)
	if err != nil {
		v.report(fmt.Errorf("snapshot %d: %w", s.Seq, err))
		v.Pause()
		v.upstream.Restart()
	}
	if !applied {
		return
	}
	for _, e := range v.events {
		v.options.OnChange(e.id, e.change)
	}
	if v.options.OnSnapshot != nil {
		v.options.OnSnapshot(summary)
	}
}

func (v *View) apply(s *pb.GSCL_SNAPSHOT_NOT) (_ Snapshot, applied bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.live || s.View != v.zone.View {
		return Snapshot{}, false, nil
	}
	v.events, v.moved = v.events[:0], 0
	applied, err = v.replica.Apply(s.Seq, s.Records)
	if !applied {
		return Snapshot{}, false, err
	}
	corrected := v.reconcile(s)
	return Snapshot{
		Tick: s.Tick, Input: s.Input, Bytes: len(s.Records), FrameBytes: packets.HeaderSize + s.SizeVT(), Moved: v.moved, Corrected: corrected,
	}, true, nil
}

func (v *View) copied(c *snapshot.Copy, op snapshot.Op, mask snapshot.Mask) {
	// A copy's Host is set only while that copy is the one in byID, so most records need no look-up in the map.
	change, known := Updated, c
	if c.Host == nil {
		known = v.byID[c.ID]
	}
	switch {
	case op == snapshot.Remove && known != c:
		return
	case op == snapshot.Remove:
		change = Disappeared
		delete(v.byID, c.ID)
	case known == nil:
		change, v.byID[c.ID], c.Host = Appeared, c, v
	case known != c:
		v.byID[c.ID], c.Host, known.Host = c, v, nil
	case mask == snapshot.Position:
		change = Moved
	}
	if c.Shifted && op != snapshot.Remove {
		v.moved++
	}
	if v.options.OnChange != nil {
		v.events = append(v.events, event{c.ID, change})
	}
}
