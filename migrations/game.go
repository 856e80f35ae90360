package migrations

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// CheckGame returns an error if the database belongs to another game than the one with this name. [Up] checks that too.
func CheckGame(ctx context.Context, url, name string) error {
	if name == "" {
		return nil
	}
	conn, err := sqlscript.Connect(ctx, url, pgdial.ConnectPrimary)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return promptly(ctx, func(ctx context.Context) error {
		_, err := checkGame(ctx, conn, name)
		return err
	})
}

// checkGame also reports whether the database has yet to be told which game it belongs to.
func checkGame(ctx context.Context, conn *pgx.Conn, name string) (unclaimed bool, _ error) {
	if name == "" {
		return false, nil
	}
	if exists, err := hasTable(ctx, conn, "game"); err != nil || !exists {
		return true, err
	}
	var owner string
	if err := conn.QueryRow(ctx, `SELECT coalesce((SELECT name FROM lamina.game), '')`).Scan(&owner); err != nil {
		return false, fmt.Errorf("read lamina.game: %w", err)
	}
	if owner != "" && owner != name {
		return false, fmt.Errorf("the database belongs to the game %q, and this program is the game %q: use that game's own binary, or another database. "+
			"If the game has only been renamed, run: UPDATE lamina.game SET name = '%s'", owner, name, strings.ReplaceAll(name, "'", "''"))
	}
	return owner == "", nil
}

func claim(ctx context.Context, conn *pgx.Conn, game string) error {
	if err := createTables(ctx, conn, "game"); err != nil {
		return err
	}
	_, err := conn.Exec(ctx, `INSERT INTO lamina.game (name) VALUES ($1)`, game)
	return err
}
