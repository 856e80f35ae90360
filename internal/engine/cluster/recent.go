package user

import "time"

const (
	// recentAge is how long a recent keeps an entry, at the least.
	recentAge = time.Minute
	// recentSize is how many entries it takes before it forgets early.
	recentSize = 1 << 17
)

// A recent is a map that forgets. It has two generations, and drops the older
// whenever it is aged or the newer is full.
type recent[K comparable, V any] struct {
	newer, older map[K]V
}

func (r *recent[K, V]) get(key K) (V, bool) {
	if v, ok := r.newer[key]; ok {
		return v, true
	}
	v, ok := r.older[key]
	return v, ok
}

func (r *recent[K, V]) put(key K, v V) {
	if len(r.newer) >= recentSize {
		r.age()
	}
	if r.newer == nil {
		r.newer = map[K]V{}
	}
	r.newer[key] = v
}

func (r *recent[K, V]) delete(key K) {
	delete(r.newer, key)
	delete(r.older, key)
}

func (r *recent[K, V]) age() { r.newer, r.older = nil, r.newer }
