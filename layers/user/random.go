package user

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// Rand returns a source of randomness that players cannot predict. A resent request
// draws the same numbers as its first run, on any server, so its answer agrees with
// what that run has stored. In a test, the numbers follow from a fixed seed.
func (t *Turn) Rand() *rand.Rand {
	l := t.layer
	if t.random != nil {
		return t.random
	}
	if l.randomKey == nil || !t.forRequest() && t.asker.GetOrigin().GetPlayer() == 0 {
		return l.cfg.Rand
	}
	c := t.cause()
	t.random = rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%x %d %d %d %d %x", l.randomKey, c.Player, c.Login, c.Seq, c.Index, c.Request))))
	return t.random
}

// Rand returns a source for ids. Unlike [Turn.Rand], it does not repeat its numbers for a resent request.
func (l *Layer) Rand() *rand.Rand { return l.cfg.Rand }

// SetRandomKey gives every shard the secret, shared by the cluster, from which [Turn.Rand] is seeded.
// Call it before the layer runs.
func (l *Layer) SetRandomKey(key []byte) {
	for _, shard := range l.shards {
		shard.randomKey = key
	}
}
