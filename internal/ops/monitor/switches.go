package monitor

import (
	"context"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

func (m *monitor) disable(ctx context.Context, name string) (bool, error) {
	return builtin.Do(ctx, m.shard, func(t *user.Turn) (bool, error) {
		return true, m.flags.Set(t, engine.SwitchPrefix+name, false)
	})
}

func (m *monitor) enable(ctx context.Context, name string) (bool, error) {
	return builtin.Do(ctx, m.shard, func(t *user.Turn) (bool, error) {
		return true, m.flags.Set(t, engine.SwitchPrefix+name, nil)
	})
}

type packetRow struct {
	Name    string
	Enabled bool
}

func (m *monitor) listPackets(ctx context.Context) ([]packetRow, error) {
	return builtin.Do(ctx, m.shard, func(t *user.Turn) (rows []packetRow, _ error) {
		names, err := m.flags.Switchable(t)
		for _, name := range names {
			rows = append(rows, packetRow{name, user.Flag(t, engine.SwitchPrefix+name, true)})
		}
		return rows, err
	})
}
