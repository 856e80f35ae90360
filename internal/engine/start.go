package engine

import "github.com/lamina-mmo/lamina/layers/queue"

// HoldStart has every shard run only the turns that are given to [Do], until release is called. Clients' packets
// and other nodes' messages wait in their queues, and periodic tasks and jobs do not run. So the node
// does not join the cluster yet. Call it before the shards run. Any goroutine may call release.
func (s *Shard) HoldStart() (release func()) {
	for _, shard := range s.shards {
		shard.starting = true
	}
	return func() {
		for _, shard := range s.shards {
			shard.tasks.PutReserved(func() {
				shard.starting = false
				shard.bell.Ring()
			})
		}
	}
}

// Starting reports whether the shard is held by [Shard.HoldStart].
func (s *Shard) Starting() bool { return s.starting }

func takeUnless[T any](held bool, from *queue.Queue[T]) []T {
	if held {
		return nil
	}
	return from.Take()
}
