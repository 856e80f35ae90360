package builtin

import (
	"context"
	"slices"
	"sync"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/layers/user"
)

// LiveServers returns the game servers that this node hears, in order of id. That includes this node, if it is one.
func LiveServers(t *user.Turn) []user.Member {
	return slices.DeleteFunc(user.Plan(t), func(m user.Member) bool { return m.Center || m.State == user.Dead })
}

// LiveShards returns the shards of the live game servers. Each is described as its server is, but under its own id.
func LiveShards(t *user.Turn) (shards []user.Member) {
	for _, m := range LiveServers(t) {
		for _, m.ID = range m.Shards {
			shards = append(shards, m)
		}
	}
	return shards
}

// DoEach is [Do] for each of several servers. The turns run side by side, so that a silent server
// holds up no other. The results and the errors are in the order of the servers.
func DoEach[R any](ctx context.Context, s *engine.Shard, servers []user.Member, fn func(t *user.Turn, server string) (R, error)) ([]R, []error) {
	results, failures := make([]R, len(servers)), make([]error, len(servers))
	var turns sync.WaitGroup
	for i, server := range servers {
		turns.Go(func() {
			results[i], failures[i] = Do(ctx, s, func(t *user.Turn) (R, error) { return fn(t, server.ID) })
		})
	}
	turns.Wait()
	return results, failures
}
