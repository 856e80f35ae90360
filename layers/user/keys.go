package user

import (
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// Every write has a key, under which the database stores its receipt. The key names the
// turn's cause, and the write's place among the turn's writes:
//
//	a client's request       its player, login, seq and digest
//	another server's Ask     the key that the asking turn has set aside for it
//	any other turn           a number of its own, and its player if it has one
//
// So a second run for the same cause, on any server, finds the receipts of the first.

// cause returns the base key from which the keys of the turn's writes are derived.
func (t *Turn) cause() queue.WriteKey {
	if o := t.asker.GetOrigin(); o != nil {
		key := queue.WriteKey{Player: o.Player, Epoch: o.Epoch, Login: o.Login, Seq: o.Seq, Index: o.Index}
		copy(key.Request[:], o.Request)
		return key
	}
	if p := t.player; t.forRequest() {
		t.layer.digest(&t.job)
		return queue.WriteKey{Player: p.Player, Epoch: p.Epoch, Login: p.First, Seq: t.job.seq, Request: t.job.digest}
	}
	if t.number == 0 {
		t.number = t.layer.nextNumber()
	}
	return ownKey(t.player, t.number)
}

// forRequest reports whether the turn handles a numbered request of a player's client.
func (t *Turn) forRequest() bool {
	return t.player != nil && t.job.seq != noSeq && t.conn == nil && !t.loading
}

// nextNumber returns a positive number that no other shard in the cluster uses.
func (l *Layer) nextNumber() int64 {
	l.lastNumber++
	return l.lastNumber
}

// ownKey returns the key of work that no request caused. p may be nil.
func ownKey(p *player, number int64) queue.WriteKey {
	if p == nil {
		return queue.WriteKey{Login: number, Seq: noSeq, Index: number}
	}
	return queue.WriteKey{Player: p.Player, Epoch: p.Epoch, Login: p.Epoch, Seq: noSeq, Index: number}
}

// nextKey returns the key of the turn's next write, and its place among the turn's writes.
func (t *Turn) nextKey() (key queue.WriteKey, place int64) {
	t.writes++
	key = t.cause()
	key.Index = childIndex(key.Index, t.writes)
	// A refusal has a receipt too, so a retry of a refused write needs a new key.
	if refusals := t.noteAt(t.writes).refusals; refusals > 0 {
		key.Index = childIndex(key.Index, -refusals)
	}
	return key, t.writes
}

// childIndex returns the index of the nth effect of the cause whose index is parent. A client's
// request has the index 0, and numbers its effects from 1. All deeper indexes are negative hashes, so
// they stay distinct over any number of hops.
func childIndex(parent, n int64) int64 {
	if parent == 0 {
		return n
	}
	return int64(mix(parent, n) | 1<<63)
}

// mix hashes numbers to 64 bits with the steps of SplitMix64. The result is the same on every server.
func mix(parts ...int64) (hash uint64) {
	for _, part := range parts {
		hash += uint64(part) + 0x9e3779b97f4a7c15
		hash = (hash ^ hash>>30) * 0xbf58476d1ce4e5b9
		hash = (hash ^ hash>>27) * 0x94d049bb133111eb
		hash ^= hash >> 31
	}
	return hash
}

func originOf(key queue.WriteKey) *clusterpb.Origin {
	return &clusterpb.Origin{Player: key.Player, Epoch: key.Epoch, Login: key.Login, Seq: key.Seq, Index: key.Index, Request: key.Request[:]}
}

// nextOrigin names the turn's next message. A second run of the turn gives the same
// names, on any server, so the receivers can drop the repeats.
func (t *Turn) nextOrigin() *clusterpb.Origin {
	t.mustRun()
	t.messages++
	key := t.cause()
	return &clusterpb.Origin{Player: key.Player, Login: key.Login, Seq: key.Seq, Index: childIndex(key.Index, t.messages)}
}

// MessageID returns a new id, which looks random. A request that is resent gets
// the same ids again, on any server.
func (l *Layer) MessageID(t *Turn) int64 { return int64(messageID(t.nextOrigin())) }

func messageID(o *clusterpb.Origin) uint64 {
	return mix(o.GetPlayer(), o.GetLogin(), o.GetSeq(), o.GetIndex())
}
