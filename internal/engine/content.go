package engine

// Data is one version of a game's data. Nobody changes it, so all shards share it.
type Data struct {
	Version string
	Tables  any // a pointer to the game's own struct
}

// GameSettings returns a pointer to the game's own settings, or nil.
func (s *Shard) GameSettings() any { return s.cfg.GameSettings }

// Data returns the shard's version of the game's data, or nil if the game has none.
func (s *Shard) Data() *Data { return s.data }

// Data returns the version that the shard had when the turn first asked.
func (t *Turn) Data() *Data {
	if t.data == nil {
		t.data = t.shard.data
	}
	return t.data
}

// SetData gives every shard a new version.
func (t *Turn) SetData(data *Data) {
	for _, shard := range t.shard.shards {
		t.shard.Hand(shard, func() { shard.useData(data) })
	}
	// Waiting only now keeps an older version from overtaking a newer one.
	Gather(t, func(*Shard) any { return nil })
}

// PresetData is [Turn.SetData] for a node that does not run yet.
func (s *Shard) PresetData(data *Data) {
	for _, shard := range s.shards {
		shard.useData(data)
	}
}

func (s *Shard) useData(data *Data) {
	s.data = data
	s.Cluster.SetData(data.Version)
}
