package load

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/migrations"
)

// gameSet returns the folder as a game's set, if it holds migrations and a folder of routines.
func gameSet(dir string) (_ migrations.Set, ok bool) {
	tree, paths, err := sqlscript.Folder(dir)
	set := migrations.Set{Name: "game", Files: sqlscript.Subset(tree, paths)}
	inRoutines := func(path string) bool {
		_, within, _ := strings.Cut(path, "/") // The folder itself may have any name.
		return routines.Holds(within)
	}
	return set, err == nil && slices.ContainsFunc(paths, inRoutines) && set.Check() == nil
}

// applyGame applies a set as a server would, and creates the roles that it names.
func applyGame(ctx context.Context, url string, set migrations.Set) error {
	for {
		_, failure := migrations.Up(ctx, url, migrations.Framework(), set)
		role, missing := missingRole(failure)
		if !missing {
			return failure
		}
		conn, err := sqlscript.Connect(ctx, url, pgdial.Connect)
		if err != nil {
			return failure
		}
		_, err = conn.Exec(ctx, "CREATE ROLE "+pgx.Identifier{role}.Sanitize())
		_ = conn.Close(ctx)
		if err != nil {
			return failure
		}
	}
}
