// Package catalog lists the packets that are compiled into this program. It only
// reads the protobuf registry, so any goroutine may use it.
//
// The built-in scenarios bring the reference game's packets into every program. A
// game that has taken one of their ids or names is another game, and they are left out.
package catalog

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/lamina-mmo/lamina/packets"
)

// referencePackage is the reference game's protobuf package.
const referencePackage = "lamina_reference"

// Packets returns a nil value of each type of packet.
func Packets() []packets.Packet {
	all, _ := load()
	return slices.Clone(all)
}

// HasReference reports whether the reference game's ids mean what they do in that game.
func HasReference() bool {
	_, has := load()
	return has
}

var load = sync.OnceValues(func() (all []packets.Packet, hasReference bool) {
	var reference []packets.Packet
	ids, names := map[uint16]bool{}, map[string]bool{}
	protoregistry.GlobalTypes.RangeMessages(func(message protoreflect.MessageType) bool {
		switch p, ok := message.Zero().Interface().(packets.Packet); {
		case !ok:
		case message.Descriptor().ParentFile().Package() == referencePackage:
			reference = append(reference, p)
		default:
			all = append(all, p)
			ids[p.PacketInfo().ID], names[p.PacketInfo().Name] = true, true
		}
		return true
	})
	if slices.ContainsFunc(reference, func(p packets.Packet) bool { return ids[p.PacketInfo().ID] || names[p.PacketInfo().Name] }) {
		return all, false
	}
	return append(all, reference...), true
})
