package commands

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/layers/user"
)

func (c *Commands) requireClients(t *user.Turn, least any, message *string) (bool, error) {
	if err := flags.CheckMinClient(least); err != nil {
		return false, err
	}
	text, err := ReasonOr(message, "")
	if err != nil {
		return false, err
	}
	var stored any
	if text != "" && least != nil {
		stored = text
	}
	// The message comes first, so that no client is turned away without it.
	if err := c.flags.Set(t, flags.OutdatedMessage, stored); err != nil {
		return false, err
	}
	return true, c.flags.Set(t, flags.MinClient, least)
}

type versionRow struct {
	Version string
	Players int
}

// clientVersions does not run as a turn, so that a long list is counted off the loop.
func (c *Commands) clientVersions(ctx context.Context) (rows []versionRow, _ error) {
	servers, err := builtin.Do(ctx, c.shard, func(t *user.Turn) ([]user.Member, error) { return builtin.LiveServers(t), nil })
	if err != nil {
		return nil, err
	}
	sessions, failures := builtin.DoEach(ctx, c.shard, servers, func(t *user.Turn, server string) ([]*clusterpb.Session, error) { return SessionsOn(t, server) })
	counts := map[string]int{}
	for _, s := range slices.Concat(sessions...) {
		counts[s.ClientVersion]++
	}
	for stated, players := range counts {
		rows = append(rows, versionRow{stated, players})
	}
	slices.SortFunc(rows, func(a, b versionRow) int {
		return cmp.Or(version.Compare(b.Version, a.Version), cmp.Compare(a.Version, b.Version))
	})
	return rows, errors.Join(failures...)
}
