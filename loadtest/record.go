package loadtest

import (
	"slices"

	"github.com/lamina-mmo/lamina/packets"
)

// An Outcome is what a robot knows of a request's effect.
type Outcome string

// The outcomes of a request.
const (
	Acknowledged Outcome = "acknowledged" // it ran, once
	Refused      Outcome = "refused"      // it did not run, or the game's rules turned it down
	Doubtful     Outcome = "doubtful"     // it may have run, once
)

// A Call is one request that a robot made with [Request], and what came of it.
type Call struct {
	Operation string
	Request   packets.Packet
	Outcome   Outcome
	Ack       packets.Packet // nil unless it was acknowledged
	Err       error          // nil if it was
}

// Record returns r's answered requests, in the order of their answers. Robots keep
// a record only under `lamina chaos`.
func (r *Robot) Record() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.record)
}

// Count returns how many of r's requests under an operation had this outcome.
func (r *Robot) Count(operation string, outcome Outcome) (n int) {
	for _, call := range r.Record() {
		if call.Operation == operation && call.Outcome == outcome {
			n++
		}
	}
	return n
}
