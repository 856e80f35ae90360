package cluster

import "time"

const (
	// RecentAge is how often a [Recent] is aged, and so how long it keeps an entry at the least.
	RecentAge = time.Minute
	// recentSize is how many entries it takes before it forgets early.
	recentSize = 1 << 17
)

// A Recent is a map that forgets. It has two generations, and drops the older
// whenever it is aged or the newer is full.
type Recent[K comparable, V any] struct {
	newer, older map[K]V
}

// Get returns the value of a key, and whether there is one.
func (r *Recent[K, V]) Get(key K) (V, bool) {
	if v, ok := r.newer[key]; ok {
		return v, true
	}
	v, ok := r.older[key]
	return v, ok
}

// Put sets the value of a key.
func (r *Recent[K, V]) Put(key K, v V) {
	if len(r.newer) >= recentSize {
		r.Age()
	}
	if r.newer == nil {
		r.newer = map[K]V{}
	}
	r.newer[key] = v
}

// Delete forgets a key.
func (r *Recent[K, V]) Delete(key K) {
	delete(r.newer, key)
	delete(r.older, key)
}

// Age drops the older generation.
func (r *Recent[K, V]) Age() { r.newer, r.older = nil, r.newer }
