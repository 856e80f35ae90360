package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/settings"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/chat"
	"github.com/lamina-mmo/lamina/server/internal/placement"
)

// openConsole serves Lua on the socket, if one is set, and on the server's own
// terminal, if it has one. There, Ctrl-C calls stop.
func (srv *server) openConsole(ctx context.Context, stop func(), s settings.Console, log zerolog.Logger) error {
	c := console.New(console.Config{Timeout: s.Timeout, Log: log})
	srv.export(c)
	srv.exportSocial(c)
	if s.Socket != "" {
		socket, err := c.Listen(s.Socket)
		if err != nil {
			return err
		}
		srv.member.OnClose(func() { _ = socket.Close() })
	}
	restored := make(chan struct{})
	go func() {
		defer close(restored)
		c.Terminal(ctx, stop)
	}()
	srv.member.OnClose(func() { <-restored })
	return nil
}

func (srv *server) export(c *console.Console) {
	started := time.Now()
	c.Export("server.stats", "", "Returns this server's figures.", func(ctx context.Context) (stats, error) {
		return srv.stats(ctx, started)
	})
	c.Export("players.list", "", "Lists the players on this server, by name.", srv.listPlayers)
	c.Export("players.kick", "name, reason", "Disconnects a player on any server, and ends its login.",
		func(ctx context.Context, name string, reason *string) (bool, error) {
			return act(ctx, srv, func(t *user.Turn) error { return srv.accounts.Kick(t, name, given(reason, "kicked by an operator")) })
		})
	c.Export("players.ban", "name, duration, reason", "Kicks a player, and refuses its logins for a time such as \"90m\"; nil is for good.",
		func(ctx context.Context, name string, duration *time.Duration, reason *string) (bool, error) {
			var d time.Duration
			if duration != nil {
				if d = *duration; d <= 0 {
					return false, errors.New("the duration must be above zero; nil is for good")
				}
			}
			return act(ctx, srv, func(t *user.Turn) error { return srv.accounts.Ban(t, name, d, given(reason, "banned by an operator")) })
		})
	c.Export("players.unban", "name", "Lifts a ban, and returns whether there was one.", func(ctx context.Context, name string) (bool, error) {
		return user.Do(ctx, srv.layer, func(t *user.Turn) (bool, error) { return srv.accounts.Unban(t, name) })
	})
	c.Export("players.move", "name, server_id, hard", "Sends a player to another server. If hard is true, it logs in afresh there.",
		func(ctx context.Context, name, server string, hard *bool) (bool, error) {
			return act(ctx, srv, func(t *user.Turn) error { return placement.Move(t, name, server, hard != nil && *hard) })
		})
	c.Export("cluster.plan", "", "Lists the centers and servers.", srv.plan)
	c.Export("cluster.drain", "server_id", "Has a server move its players away, and stay passive. Returns at once.",
		func(ctx context.Context, id string) (bool, error) {
			return act(ctx, srv, func(t *user.Turn) error { return placement.Order(t, id, false) })
		})
	c.Export("cluster.activate", "server_id", "Has a server take players, and leaves it to the center again.",
		func(ctx context.Context, id string) (bool, error) {
			return act(ctx, srv, func(t *user.Turn) error { return placement.Order(t, id, true) })
		})
	c.Export("chat.announce", "text", "Tells every player in the cluster.", func(ctx context.Context, text string) (bool, error) {
		return act(ctx, srv, func(t *user.Turn) error { return chat.Announce(t, text) })
	})
	c.Export("flags.set", "name, value", "Stores a flag for the whole cluster: a boolean, a number or a string. nil removes it.",
		func(ctx context.Context, name string, value any) (bool, error) {
			return act(ctx, srv, func(t *user.Turn) error { return srv.flags.Set(t, name, value) })
		})
	c.Export("flags.get", "name", "Returns a flag, or nil.", func(ctx context.Context, name string) (any, error) {
		all, err := look(ctx, srv, srv.flags.All)
		return all[name], err
	})
	c.Export("flags.list", "", "Returns every flag.", func(ctx context.Context) (map[string]any, error) {
		return look(ctx, srv, srv.flags.All)
	})
}

// given returns an operator's optional text in a form that a packet can carry.
func given(text *string, fallback string) string {
	if text == nil {
		return fallback
	}
	return strings.ToValidUTF8(*text, "\uFFFD")
}

// act does something in the user layer, and reports whether it was done.
func act(ctx context.Context, srv *server, fn func(*user.Turn) error) (bool, error) {
	return user.Do(ctx, srv.layer, func(t *user.Turn) (bool, error) {
		err := fn(t)
		return err == nil, err
	})
}

// look reads something that the user layer owns.
func look[R any](ctx context.Context, srv *server, fn func() R) (R, error) {
	return user.Do(ctx, srv.layer, func(*user.Turn) (R, error) { return fn(), nil })
}

type stats struct {
	ID            string
	UptimeSeconds int
	Online        int
	Lingering     int
	Guests        int
	Servers       int
	Linked        bool
	ParkedTurns   int
	Packets       uint64
	Logins        uint64
	Shed          uint64
	Panics        uint64
	Queues        map[string]int
}

func (srv *server) stats(ctx context.Context, started time.Time) (stats, error) {
	s, err := look(ctx, srv, srv.layer.Stats)
	return stats{
		ID: srv.layer.ID(), UptimeSeconds: int(time.Since(started).Seconds()),
		Online: s.Online, Lingering: s.Lingering, Guests: s.Guests, Servers: s.Servers, Linked: s.Linked,
		ParkedTurns: s.Parked, Packets: s.Packets, Logins: s.Logins, Shed: s.Shed, Panics: s.Panics,
		Queues: srv.member.QueueDepths(),
	}, err
}

type playerRow struct {
	ID        int64 `lua:"id,string"`
	Name      string
	Connected bool
	Address   string
}

func (srv *server) listPlayers(ctx context.Context) ([]playerRow, error) {
	stays, err := look(ctx, srv, srv.layer.Players)
	rows := make([]playerRow, len(stays))
	for i, stay := range stays {
		rows[i] = playerRow{ID: stay.Player, Name: stay.Name, Connected: stay.Connected}
		if rows[i].Connected {
			rows[i].Address = stay.Addr.String()
		}
	}
	slices.SortFunc(rows, func(a, b playerRow) int { return cmp.Compare(a.Name, b.Name) })
	return rows, err
}

type memberRow struct {
	ID       string
	Role     string
	State    string
	Players  int
	Capacity int
	DelayMs  float64
}

func (srv *server) plan(ctx context.Context) ([]memberRow, error) {
	return user.Do(ctx, srv.layer, func(t *user.Turn) (rows []memberRow, _ error) {
		for _, m := range user.Plan(t) {
			row := memberRow{ID: m.ID, Role: "server", State: string(m.State), Players: m.Players, Capacity: m.Capacity, DelayMs: float64(m.Delay.Microseconds()) / 1000}
			switch {
			case m.Term != 0:
				row = memberRow{ID: m.ID, Role: "center", State: "leader"}
			case m.Center && m.State != user.Dead:
				row = memberRow{ID: m.ID, Role: "center", State: "standby"}
			case m.Center:
				row = memberRow{ID: m.ID, Role: "center", State: row.State}
			}
			rows = append(rows, row)
		}
		return rows, nil
	})
}
