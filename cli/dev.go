package cli

import (
	"context"
	"errors"

	"github.com/lamina-mmo/lamina/cli/internal/dev"
	"github.com/lamina-mmo/lamina/server"
)

type devCommand struct {
	Dir         string   `default:".lamina" help:"Keeps the database, the members' settings and cluster.json."`
	Servers     int      `default:"2" help:"The number of game servers, up to 20."`
	Passive     int      `help:"How many of the servers, the last ones, start passive."`
	Centers     int      `default:"1" help:"The number of centers, up to 5. One leads."`
	Robots      int      `help:"How many robots wander in the world, up to 200."`
	Port        int      `default:"7000" help:"The first game server's port, from which the others follow. 0 picks free ports."`
	DatabaseURL string   `placeholder:"URL" help:"Use this database instead of a private PostgreSQL."`
	Config      string   `placeholder:"FILE" help:"A TOML file of settings for every member. Its addresses, ids and database are passed over."`
	Set         []string `placeholder:"KEY=VALUE" sep:"none" help:"A setting for every member. Repeatable."`
}

func (c *devCommand) Run(ctx context.Context, game server.Game) error {
	if c.Robots > 0 && game.World == nil {
		return errors.New("--robots wander in the world, and this game has none: play its own robots with loadtest")
	}
	ctx, stop := outliveTerminal(ctx)
	defer stop()
	return dev.Run(ctx, dev.Options{
		Dir:         c.Dir,
		Servers:     c.Servers,
		Passive:     c.Passive,
		Centers:     c.Centers,
		Robots:      c.Robots,
		Port:        c.Port,
		DatabaseURL: c.DatabaseURL,
		Config:      c.Config,
		Sets:        c.Set,
		Migrations:  game.Migrations,
		Page:        game.Page,
	})
}
