package writes

import (
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// ChildIndex returns the index of the nth effect of the cause whose index is parent. A client's
// request has the index 0, and numbers its effects from 1. All deeper indexes are negative hashes, so
// they stay distinct over any number of hops.
func ChildIndex(parent, n int64) int64 {
	if parent == 0 {
		return n
	}
	return int64(Mix(parent, n) | 1<<63)
}

// Mix hashes numbers to 64 bits with the steps of SplitMix64. The result is the same on every server.
func Mix(parts ...int64) (hash uint64) {
	for _, part := range parts {
		hash += uint64(part) + 0x9e3779b97f4a7c15
		hash = (hash ^ hash>>30) * 0xbf58476d1ce4e5b9
		hash = (hash ^ hash>>27) * 0x94d049bb133111eb
		hash ^= hash >> 31
	}
	return hash
}

// OriginOf returns a key in the form that goes to another node with a request.
func OriginOf(key queue.WriteKey) *clusterpb.Origin {
	return &clusterpb.Origin{
		Player: key.Player, Epoch: key.Epoch, Login: key.Login, Seq: key.Seq, Index: key.Index, Request: key.Request[:],
		Claim: key.Claim, AskerClaim: key.AskerClaim,
	}
}

// KeyOf undoes OriginOf.
func KeyOf(o *clusterpb.Origin) queue.WriteKey {
	key := queue.WriteKey{Player: o.Player, Epoch: o.Epoch, Login: o.Login, Seq: o.Seq, Index: o.Index, Claim: o.Claim, AskerClaim: o.AskerClaim}
	copy(key.Request[:], o.Request)
	return key
}

// MessageID returns the id by which a receiver recognises a repeat of the message with this origin.
func MessageID(o *clusterpb.Origin) uint64 {
	return Mix(o.GetPlayer(), o.GetLogin(), o.GetSeq(), o.GetIndex())
}

// DigestOf identifies a job's call by its routine and its arguments. It leaves out those that are times, since a job may
// well pass the current time, which differs in each attempt.
func DigestOf(s queue.Statement) queue.Digest {
	hash, call := sha256.New(), reflect.Indirect(reflect.ValueOf(s))
	routine, _ := s.Routine()
	_, _ = hash.Write([]byte(routine)) // it never fails
	if call.Kind() == reflect.Struct {
		for field, value := range call.Fields() {
			if field.IsExported() && field.Type != reflect.TypeFor[time.Time]() && field.Type != reflect.TypeFor[*time.Time]() {
				_ = json.NewEncoder(hash).Encode(value.Interface()) // a value that JSON cannot hold, such as NaN, adds nothing
			}
		}
	}
	return queue.Digest(hash.Sum(nil))
}
