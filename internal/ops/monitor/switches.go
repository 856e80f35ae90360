package monitor

import (
	"context"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/layers/user"
)

func (m *monitor) disable(ctx context.Context, name string) (bool, error) {
	return user.Do(ctx, m.layer, func(t *user.Turn) (bool, error) {
		return true, m.flags.Set(t, assembly.SwitchPrefix+name, false)
	})
}

func (m *monitor) enable(ctx context.Context, name string) (bool, error) {
	return user.Do(ctx, m.layer, func(t *user.Turn) (bool, error) {
		return true, m.flags.Set(t, assembly.SwitchPrefix+name, nil)
	})
}

type packetRow struct {
	Name    string
	Enabled bool
}

func (m *monitor) listPackets(ctx context.Context) ([]packetRow, error) {
	return user.Do(ctx, m.layer, func(t *user.Turn) (rows []packetRow, _ error) {
		names, err := m.flags.Switchable(t)
		for _, name := range names {
			rows = append(rows, packetRow{name, user.Flag(t, assembly.SwitchPrefix+name, true)})
		}
		return rows, err
	})
}
