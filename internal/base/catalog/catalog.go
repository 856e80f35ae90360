// Package catalog lists the packets that are compiled into this program. It only
// reads the protobuf registry, so any goroutine may use it.
package catalog

import (
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/lamina-mmo/lamina/packets"
)

// Packets returns a nil value of each type of packet.
func Packets() (all []packets.Packet) {
	protoregistry.GlobalTypes.RangeMessages(func(message protoreflect.MessageType) bool {
		if p, ok := message.Zero().Interface().(packets.Packet); ok {
			all = append(all, p)
		}
		return true
	})
	return all
}
