// Package game is the reference game: gold, a shop, trade, and a world with monsters.
// It uses only Lamina's public API, as a studio's game does.
//
// Each file is one feature. The rules are in the procedures under sql/routines, the items and
// monsters are in data/, the packets are in pb/, and `lamina gen` writes procs/ and the Go files in pb/.
// The page to play in is in web/.
package game

import (
	"embed"
	"io/fs"

	"github.com/lamina-mmo/lamina/game/isles"
	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/gamedata"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/room"
)

//go:embed sql
var migrations embed.FS

//go:embed data
var data embed.FS

//go:embed web/dist
var web embed.FS

// New returns the game, for cli.Main.
func New() server.Game {
	page, _ := fs.Sub(web, "web/dist") // only a malformed name fails
	return server.Game{
		Name:       "lamina",
		Migrations: migrations,
		Data:       gamedata.From[tables](data),
		Page:       page,
		Stubs:      []db.Stubs{{Verify: procs.Verify}},
		Console:    exportFunctions,
		World:      declareWorld,
		Rooms: func(rooms *room.Rooms, _ *user.Registry) {
			declareArena(rooms)
			rooms.Hosted(isles.Atlas(), payPearl)
		},
		Register: func(r *user.Registry) {
			registerWelcome(r)
			registerProfile(r)
			registerGoods(r)
			registerShop(r)
			registerTrade(r)
			registerEcho(r)
			registerUpkeep(r)
		},
	}
}
