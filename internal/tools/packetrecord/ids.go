package packetrecord

import (
	"math"
	"slices"

	"github.com/lamina-mmo/lamina/packets"
)

// A Module is the sources and the records of all of a module's folders, which share one range of ids.
type Module struct {
	Sources, Records []*Schema
}

// FreeIDs hands out ids that no packet has or had.
type FreeIDs struct {
	taken   map[int]bool
	highest int
}

// FreeIDs returns the ids that are neither in use nor retired in any folder.
func (m Module) FreeIDs() *FreeIDs {
	free := &FreeIDs{taken: map[int]bool{}, highest: packets.FirstGameID - 1}
	for _, schema := range slices.Concat(m.Sources, m.Records) {
		for _, p := range schema.packets {
			free.mark(p.id)
			if p.kind() == "REQ" && p.id >= packets.FirstGameID { // Its ACK may not have been written yet.
				free.mark(p.id + 1)
			}
		}
	}
	return free
}

func (f *FreeIDs) mark(id int) {
	if id <= math.MaxUint16 {
		f.taken[id], f.highest = true, max(f.highest, id)
	}
}

// Take returns the first of count ids in a row. They lie above every other id or, if
// there is no room there, in the lowest gap.
func (f *FreeIDs) Take(count int) (id int, ok bool) {
	id = f.highest + 1
	if f.highest+count > math.MaxUint16 {
		id = packets.FirstGameID
	}
	for run := 0; run < count; {
		switch {
		case id+run > math.MaxUint16:
			return 0, false
		case f.taken[id+run]:
			id, run = id+run+1, 0
		default:
			run++
		}
	}
	for i := range count {
		f.mark(id + i)
	}
	return id, true
}
