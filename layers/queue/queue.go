// Package queue holds the work queues between the layers, and the messages that
// travel on them. It is all that the layers know of one another.
//
// Any goroutine may put items on a queue, but only one goroutine takes them.
package queue

import (
	"sync"
	"sync/atomic"
	"time"
)

// maxBytes bounds the data that PutCopy keeps for one batch.
const maxBytes = 16 << 20

// keepBytes is the largest data buffer that outlives its batch, so that one
// burst does not set the queue's size for good.
const keepBytes = 1 << 20

// A Queue is a bounded queue that hands its reader everything at once. It swaps
// two slices, so in a steady state it allocates nothing, and it wakes the reader
// once for each batch.
type Queue[T any] struct {
	limit int

	mu      sync.Mutex
	room    sync.Cond
	wake    func()
	closed  bool
	filling batch[T]
	taken   batch[T] // the reader's, until its next Take

	clock   func() time.Duration // nil unless waits are measured
	firstAt time.Duration        // when filling got its first item
	waits   Histogram
	refused uint64
	lag     atomic.Int64 // see SetLag
}

type batch[T any] struct {
	items []T
	bytes []byte
}

// New returns a queue that holds at most limit items.
func New[T any](limit int) *Queue[T] {
	q := &Queue[T]{limit: limit}
	q.room.L = &q.mu
	return q
}

// OnReady sets the function that wakes the reader. It runs on a writer's
// goroutine whenever the queue stops being empty, and must not block.
func (q *Queue[T]) OnReady(wake func()) {
	q.mu.Lock()
	q.wake = wake
	waiting := len(q.filling.items) > 0
	q.mu.Unlock()
	if waiting {
		wake()
	}
}

// Put adds v. It reports false if the queue is full or closed.
func (q *Queue[T]) Put(v T) bool {
	q.mu.Lock()
	if q.full() {
		q.refused++
		q.mu.Unlock()
		return false
	}
	return q.addAndUnlock(v)
}

// PutCopy is Put for an item that carries bytes. It copies data into a reused
// buffer and adds what wrap makes of the copy. A batch holds at most 16 MiB.
func (q *Queue[T]) PutCopy(data []byte, wrap func(data []byte) T) bool {
	q.mu.Lock()
	start := len(q.filling.bytes)
	if q.closed || q.full() || start > 0 && start+len(data) > maxBytes {
		q.refused++
		q.mu.Unlock()
		return false
	}
	q.filling.bytes = append(q.filling.bytes, data...)
	end := len(q.filling.bytes)
	return q.addAndUnlock(wrap(q.filling.bytes[start:end:end]))
}

// PutReserved adds v even if the queue is full. It is for items that must not
// be lost and that something else bounds: one reply for each call made, one
// goodbye for each connection. It reports false if the queue is closed.
func (q *Queue[T]) PutReserved(v T) bool {
	q.mu.Lock()
	return q.addAndUnlock(v)
}

// PutWait adds v once there is room, so the reader must never wait for this
// writer. It reports false if the queue is closed.
func (q *Queue[T]) PutWait(v T) bool {
	q.mu.Lock()
	for q.full() && !q.closed {
		q.room.Wait()
	}
	return q.addAndUnlock(v)
}

func (q *Queue[T]) full() bool { return len(q.filling.items) >= q.limit }

func (q *Queue[T]) addAndUnlock(v T) bool {
	if q.closed {
		q.mu.Unlock()
		return false
	}
	q.filling.items = append(q.filling.items, v)
	first, wake := len(q.filling.items) == 1, q.wake
	if first && q.clock != nil {
		q.firstAt = q.clock()
	}
	q.mu.Unlock()
	if first && wake != nil {
		wake()
	}
	return true
}

// Take returns all that is queued, oldest first, without waiting. The slice and
// the bytes that PutCopy copied are valid until the next Take.
func (q *Queue[T]) Take() []T {
	clear(q.taken.items)
	spare := batch[T]{items: q.taken.items[:0], bytes: q.taken.bytes[:0]}
	if cap(spare.bytes) > keepBytes {
		spare.bytes = nil
	}
	q.mu.Lock()
	q.taken, q.filling = q.filling, spare
	if len(q.taken.items) > 0 && q.clock != nil {
		q.waits.Add(q.clock() - q.firstAt)
	}
	q.mu.Unlock()
	q.room.Broadcast()
	return q.taken.items
}

// Len returns the number of items that wait.
func (q *Queue[T]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.filling.items)
}

// Close makes every later put fail. What is queued can still be taken.
func (q *Queue[T]) Close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.room.Broadcast()
}

// A Bell wakes a goroutine that reads one or more queues: pass its Ring to
// OnReady, and receive from it.
type Bell chan struct{}

// NewBell returns a bell that remembers one ring.
func NewBell() Bell { return make(Bell, 1) }

// Ring wakes the reader, now or when it next waits.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
