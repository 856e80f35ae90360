package builtin

import (
	"slices"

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
