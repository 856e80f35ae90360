// Package game is the reference game: hit points, gold, a shop and trade. It uses
// only Lamina's public API, as a studio's game does.
//
// Each file is one feature. The rules are in the procedures under sql/, the
// packets are in pb/, and `lamina gen` writes procs/ and the Go files in pb/.
package game

import (
	"embed"

	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
)

//go:embed sql/*.sql
var migrations embed.FS

// New returns the game, for cli.Main.
func New() server.Game {
	return server.Game{
		Name:       "lamina",
		Migrations: migrations,
		Stubs:      []db.Stubs{{RegisterTypes: procs.RegisterTypes, Verify: procs.Verify}},
		Register: func(r *user.Registry) {
			registerAvatar(r)
			registerGoods(r)
			registerShop(r)
			registerTrade(r)
		},
	}
}
