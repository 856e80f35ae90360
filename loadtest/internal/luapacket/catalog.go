// Package luapacket finds the packets that are compiled into this program by
// name, and turns them into Lua tables and back. It holds no shared state.
package luapacket

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lamina-mmo/lamina/internal/base/catalog"
	"github.com/lamina-mmo/lamina/internal/base/typo"
	"github.com/lamina-mmo/lamina/packets"
)

// A Use is what a client can do with a packet.
type Use string

// The uses, worded for an error message.
const (
	Request Use = "a request"
	Notice  Use = "a NOT that a client sends"
	Push    Use = "a push"
)

// A Type is one type of packet.
type Type struct {
	// Operation is its name in a report: update_hp for CLGS_UPDATE_HP_REQ, and
	// chat_push for GSCL_CHAT_NOT.
	Operation string

	info         packets.Info
	message, ack protoreflect.MessageType
}

// New returns an empty packet.
func (t *Type) New() packets.Packet { return t.message.New().Interface().(packets.Packet) }

// NewAck returns an empty answer to a request.
func (t *Type) NewAck() packets.Packet { return t.ack.New().Interface().(packets.Packet) }

func (t *Type) has(use Use) bool {
	switch route := t.info.Route; use {
	case Request:
		return t.ack != nil && (route == packets.CLGS || route == packets.CLCL)
	case Notice:
		return t.info.Kind == packets.NOT && (route == packets.CLGS || route == packets.CLCL)
	default:
		return t.info.Kind == packets.NOT && (route == packets.GSCL || route == packets.CLCL)
	}
}

// A Catalog holds the types by name.
type Catalog map[string]*Type

// NewCatalog returns the packets that a client can use.
func NewCatalog() Catalog {
	c := Catalog{}
	for _, p := range catalog.Packets() {
		if t := newType(p); t.has(Request) || t.has(Notice) || t.has(Push) {
			c[t.info.Name] = t
		}
	}
	return c
}

func newType(p packets.Packet) *Type {
	t := &Type{info: p.PacketInfo(), message: p.(protoreflect.ProtoMessage).ProtoReflect().Type()}
	name := strings.ToLower(t.info.Name)
	t.Operation = name[len("clgs_") : len(name)-len("_req")]
	if t.info.Kind == packets.NOT {
		t.Operation += "_push"
	}
	// No interface has this method, as its result differs with each request.
	if newAck := reflect.ValueOf(p).MethodByName("NewAck"); newAck.IsValid() {
		t.ack = newAck.Call(nil)[0].Interface().(protoreflect.ProtoMessage).ProtoReflect().Type()
	}
	return t
}

// Find returns the type of this name, if it has the use.
func (c Catalog) Find(name string, use Use) (*Type, error) {
	if t := c[name]; t != nil && t.has(use) {
		return t, nil
	}
	usable := slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(known string) bool { return !c[known].has(use) })
	nearest, edits := typo.Nearest(name, usable, strings.ToUpper)
	if edits >= len(name)/2 {
		return nil, fmt.Errorf("%q is not %s of this game", name, use)
	}
	return nil, fmt.Errorf("%q is not %s of this game; did you mean %s?", name, use, nearest)
}

// Operations lists the names under which requests and pushes may be counted.
func (c Catalog) Operations() (names []string) {
	for _, t := range c {
		if t.has(Request) || t.has(Push) {
			names = append(names, t.Operation)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
