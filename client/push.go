package client

import (
	"slices"
	"sync"

	"github.com/lamina-mmo/lamina/packets"
)

// maxCallbacks bounds the callbacks that wait to run. The reading goroutine
// cannot wait for room, since the callback that runs may be inside Call.
const maxCallbacks = 65536

// A handler decodes one type of push, and returns the callback for it.
type handler struct {
	id     uint16
	decode func(body []byte) (func(), error)
}

// On sets the handler for one type of push, in place of any earlier one; nil
// removes it. A push that has no handler is dropped.
func On[T any, P packets.Pointer[T]](c *Client, handle func(P)) {
	var untyped func(packets.Packet)
	if handle != nil {
		untyped = func(push packets.Packet) { handle(push.(P)) }
	}
	OnType(c, func() packets.Packet { return P(new(T)) }, untyped)
}

// OnType is [On] for a type of push that is chosen at run time, as by a script.
// newPush returns an empty one.
func OnType(c *Client, newPush func() packets.Packet, handle func(packets.Packet)) {
	info := newPush().PacketInfo()
	if info.Kind != packets.NOT || info.Route != packets.GSCL && info.Route != packets.CLCL {
		panic("client: " + info.Name + " is not a push, so its handler would never run")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handlers = slices.DeleteFunc(c.handlers, func(h handler) bool { return h.id == info.ID })
	if handle == nil {
		return
	}
	c.handlers = append(c.handlers, handler{info.ID, func(body []byte) (func(), error) {
		push := newPush()
		return func() { handle(push) }, packets.Decode(push, body)
	}})
}

// OnResume adds a handler that runs just before [Options.OnResume], and returns a function that removes it.
func OnResume(c *Client, handle func(complete bool)) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onResume = append(slices.Clip(c.onResume), &handle)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.onResume = slices.DeleteFunc(slices.Clone(c.onResume), func(other *func(bool)) bool { return other == &handle })
	}
}

// callbacks runs functions in order, on a goroutine that lasts only while some
// wait, so that an idle client does not pay for a second stack.
type callbacks struct {
	mu      sync.Mutex
	waiting []func()
	running bool
}

// add queues f, and returns how many callbacks wait.
func (q *callbacks) add(f func()) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, f)
	if !q.running {
		q.running = true
		go q.run()
	}
	return len(q.waiting)
}

func (q *callbacks) run() {
	q.mu.Lock()
	for len(q.waiting) > 0 {
		f := q.waiting[0]
		q.waiting = without(q.waiting, 0)
		q.mu.Unlock()
		f()
		q.mu.Lock()
	}
	q.running = false
	q.mu.Unlock()
}
