// Package guild is a small game that shows actors and jobs: guilds with members and a bank. guild.go is the
// whole feature, and robots.go tests it under chaos. Its handlers run in the user layer's turns.
package guild

import (
	"embed"

	"github.com/lamina-mmo/lamina/examples/guild/procs"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/server"
)

//go:embed sql
var migrations embed.FS

// New returns the game, for cli.Main.
func New() server.Game {
	return server.Game{Name: "guild", Migrations: migrations, Stubs: []db.Stubs{{Verify: procs.Verify}}, Register: register}
}
