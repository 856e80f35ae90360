package engine

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// Every write has a key, under which the database stores its receipt. The key names the
// turn's cause, and the write's position among the turn's writes:
//
//	a client's request       its player, login, seq and digest
//	another server's Ask     the key that the asking turn has set aside for it
//	a message to an actor    a number that follows from the message's id
//	a job                    a number that follows from its id
//	any other turn           a number of its own, and its player if it has one
//
// So a second run for the same cause, on any server, finds the receipts of the first. The ids of its
// messages and its random numbers follow from the cause too, so they are also the same as in the first run.

// cause returns the base key from which the keys of the turn's writes are derived.
func (t *Turn) cause() queue.WriteKey {
	switch e := t.item.envelope; {
	case e.GetOrigin() == nil || t.detached:
	case e.Kind == clusterpb.Envelope_REQUEST:
		return writes.KeyOf(e.Origin)
	default:
		return ownKey(nil, int64(oneWayID(e)>>2)+1)
	}
	if p := t.player; t.forRequest() {
		t.shard.reading.digest(&t.item)
		return queue.WriteKey{Player: p.Player, Epoch: p.Epoch, Login: p.First, Seq: t.item.seq, Request: t.item.digest}
	}
	if t.number == 0 {
		t.number = t.shard.nextNumber()
	}
	return ownKey(t.player, t.number)
}

// forRequest reports whether the turn handles a numbered request of a player's client.
func (t *Turn) forRequest() bool {
	return t.player != nil && t.item.seq != noSeq && t.conn == nil && !t.detached
}

// nextNumber returns a positive number that no other shard in the cluster uses.
func (s *Shard) nextNumber() int64 {
	s.lastNumber++
	return s.lastNumber
}

// ownKey returns the key of work that no request caused. p may be nil.
func ownKey(p *player, number int64) queue.WriteKey {
	if p == nil {
		return queue.WriteKey{Login: number, Seq: noSeq, Index: number}
	}
	return queue.WriteKey{Player: p.Player, Epoch: p.Epoch, Login: p.Epoch, Seq: noSeq, Index: number}
}

// nextOrigin names the turn's next message, so that its receivers can drop repeats.
func (t *Turn) nextOrigin() *clusterpb.Origin {
	t.mustRun()
	t.messages++
	key := t.cause()
	return &clusterpb.Origin{Player: key.Player, Login: key.Login, Seq: key.Seq, Index: writes.ChildIndex(key.Index, t.messages)}
}

// MessageID returns a new id, which looks random. A request that is resent gets
// the same ids again, on any server.
func (t *Turn) MessageID() int64 { return int64(writes.MessageID(t.nextOrigin())) }

// Rand returns a source of randomness that players cannot predict, and that a resent request draws from anew.
func (t *Turn) Rand() *rand.Rand {
	s := t.shard
	if t.random != nil {
		return t.random
	}
	if s.randomKey == nil || !t.forRequest() && t.asker() == nil && t.number < queue.FirstJobNumber {
		return s.cfg.Rand
	}
	c := t.cause()
	t.random = rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%x %d %d %d %d %x", s.randomKey, c.Player, c.Login, c.Seq, c.Index, c.Request))))
	return t.random
}

// SetRandomKey gives every shard the secret, shared by the cluster, from which [Turn.Rand] is seeded.
// Call it before the loops start.
func (s *Shard) SetRandomKey(key []byte) {
	for _, shard := range s.shards {
		shard.randomKey = key
	}
}
