package commands

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/tables"
	"github.com/lamina-mmo/lamina/layers/user"
)

// loadData does not run as a turn, so that the files are read off the loop.
func (c *Commands) loadData(ctx context.Context, folder string) (version string, _ error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is no folder on the machine of %s: name the folder that holds all the tables", folder, c.shard.NodeID())
	}
	archive, err := tables.Pack(os.DirFS(folder))
	if err != nil {
		return "", fmt.Errorf("%s: %w", folder, err)
	}
	// A fifth of the command's time is left for changing over, so that the operator learns the outcome.
	patience := time.Minute
	if deadline, ok := ctx.Deadline(); ok {
		patience = time.Until(deadline) * 4 / 5
	}
	return builtin.Do(ctx, c.shard, func(t *user.Turn) (string, error) {
		return archive.Version, tables.Load(t, archive, t.Now().Add(patience))
	})
}

func resetData(t *user.Turn) (bool, error) { return true, tables.Reset(t) }
