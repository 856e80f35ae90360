package server

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/lamina-mmo/lamina/internal/base/build"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/tables"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/server/account"
	"github.com/lamina-mmo/lamina/server/chat"
	"github.com/lamina-mmo/lamina/server/room"
	"github.com/lamina-mmo/lamina/server/world"
)

// A Game is what a studio adds to the framework.
type Game struct {
	// Name is what a client may ask for in its HELLO.
	Name string
	// Version, if set, names this build in the cluster's listing and in metrics. The default is the tag or the commit that it was built from.
	Version string
	// MinClientVersion, if set, turns away clients that state a lower version, such as "1.4". Settings and operators can only raise it.
	MinClientVersion string
	// Migrations holds the game's .sql files: the migrations, which run once, and beside them a folder
	// named routines, with the functions and procedures that are edited in place.
	Migrations fs.FS
	// Stubs has an entry for each package that sqlgen wrote for the game.
	Stubs []db.Stubs
	// Settings, if set, is a struct with the defaults of the game's own settings. Each server fills a copy of it from
	// the section [game], from LAMINA_GAME_* variables and from --set, and [user.Settings] returns that copy.
	//
	// A field's key is its name in snake case, and a struct within it is a section. The tags are key, default, min, max,
	// oneof, required and secret. If the struct has a method Check() error, that has the last word.
	Settings any
	// Data, if set, is the game's tables, from gamedata.From. [user.Data] returns them.
	Data Data
	// Register adds the game's features. It is called once for each shard, so keep
	// their state in what it makes, and not in package variables.
	Register func(*user.Registry)
	// Console, if set, gives operators and their scripts the game's own functions.
	Console func(Export)
	// Page, if set, is a web page to play in, with index.html at its top. `lamina dev`
	// serves it, and beside it the game servers' addresses as servers.json.
	Page fs.FS
	// World, if set, declares the game's classes of entities and its zones. It is
	// called after Register.
	World func(*world.World, *user.Registry)
	// Rooms, if set, declares the game's kinds of room. It is called after World.
	Rooms func(*room.Rooms, *user.Registry)

	// OnStart, if set, runs once the server can run turns, and before it takes any player, job or message. It has a
	// goroutine of its own, and runs turns with [Running.Do]. An error ends the server. ctx ends when the
	// server begins to stop, so pass it to the goroutines that OnStart starts.
	OnStart func(ctx context.Context, s *Running) error
	// OnStop, if set, runs in a clean stop, once every player has been saved or moved. It can still run turns, and reach
	// actors. ctx ends when half of what is left of server.stop_timeout has passed. An error sets the exit status.
	// It does not run after a crash, nor if OnStart has failed.
	OnStop func(ctx context.Context, s *Running) error

	// VerifyToken, if set, checks the tokens of logins, in place of the jwt settings.
	VerifyToken account.TokenVerifier
	// FilterChat, if set, may rewrite or refuse what players say.
	FilterChat chat.Filter
}

// An Export makes fn a function in Lua, such as "game.grant". fn takes a *user.Turn
// and then the parameters that params names, and runs as a turn of no player, so it
// can wait. Conversions follow from its types, as for [console.Console.Export].
type Export func(name, params, help string, fn any)

// Data is a game's tables. It is an interface so that a game without tables does not link a reader of spreadsheets.
type Data interface {
	// Files returns the files that are built into the game.
	Files() fs.FS
	// Read returns a pointer to the tables that these or other files hold. Any goroutine may call it.
	Read(fs.FS) (any, error)
}

// MigrationSet returns the game's migrations and routines, for [migrations.Up].
func (g Game) MigrationSet() migrations.Set {
	return migrations.Set{Name: "game", Files: g.Migrations, Game: g.Name}
}

// RoleOf checks the game's settings and reads its data. It is for the framework.
func RoleOf(game Game, s settings.Settings) (role node.Role, err error) {
	if err := version.Check(game.MinClientVersion); err != nil && game.MinClientVersion != "" {
		return role, fmt.Errorf("the game's MinClientVersion %w, not %q", err, game.MinClientVersion)
	}
	name, own := build.Name(game.Version), &node.Game{Migrations: game.MigrationSet(), Stubs: game.Stubs}
	own.Settings, err = s.ForGame(game.Settings)
	if err == nil && game.Data != nil {
		own.Data, err = tables.New(game.Data, name)
	}
	return node.Role{ID: s.Server.ID, Shards: s.User.Shards, Admin: s.Server.Admin, Build: name, Game: own}, err
}
