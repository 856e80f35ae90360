package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/database/procs"
)

// Patience is how long anything may take to come right. It covers the 30 s after
// which a server reads its players' rosters again.
const Patience = 45 * time.Second

// A Player is a robot as the audit sees it.
type Player struct {
	ID     int64
	Name   string
	Client *client.Client
	Tap    *Tap
}

// eventually returns check's last complaint, if patience runs out first.
func eventually(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(Patience); ctx.Err() == nil; pause(ctx, 100*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
	return ctx.Err()
}

// AwaitWhole waits until every member is ready and hears every server, and one center leads.
func (c *Cluster) AwaitWhole(ctx context.Context) error {
	var died error
	err := eventually(ctx, func() error {
		for _, m := range c.members() {
			if died = m.checkAlive(); died != nil {
				return nil // Waiting would not help.
			}
		}
		return c.checkWhole(ctx)
	})
	return errors.Join(died, err)
}

func (c *Cluster) checkWhole(ctx context.Context) error {
	leaders := 0
	for _, m := range c.members() {
		if _, err := m.page(ctx, "/readyz"); err != nil {
			return err
		}
		gauges, err := m.gauges(ctx)
		if err != nil {
			return err
		}
		if heard := gauges["lamina_servers"]; heard != len(c.servers) {
			return fmt.Errorf("%s hears %d of %d servers", m.id, heard, len(c.servers))
		}
		if m.role == "center" && gauges["lamina_center_term"] > 0 {
			leaders++
		}
	}
	if leaders != 1 {
		return fmt.Errorf("%d centers lead", leaders)
	}
	return nil
}

// Audit checks the framework's promises, and then the game's, while the players stand still.
func (c *Cluster) Audit(ctx context.Context, players []Player, game func(context.Context, *pgx.Conn) error) error {
	db, err := pgx.Connect(ctx, c.primary.URL(database))
	if err != nil {
		return err
	}
	defer db.Close(context.WithoutCancel(ctx))
	// One that has ended is reported for that, and has neither a server nor a roster.
	players = slices.DeleteFunc(slices.Clone(players), func(p Player) bool { return p.Client.Err() != nil })
	// Once a stale owner has written, there is no use in waiting for the rest to come right.
	if err = c.checkFences(ctx, db); err == nil {
		err = eventually(ctx, func() error { return errors.Join(c.checkOwners(ctx, db, players), checkRosters(ctx, db, players)) })
	}
	patient, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return errors.Join(err, game(patient, db))
}

// checkOwners wants each account live on the server that its client and the database name, and on no other.
func (c *Cluster) checkOwners(ctx context.Context, db *pgx.Conn, players []Player) error {
	connected := map[string]int{}
	for _, p := range players {
		server := p.Client.ServerID()
		connected[server]++
		found, err := procs.FindAccount{NameKey: names.Key(p.Name)}.Call(ctx, db)
		if err != nil {
			return err
		}
		// A robot that has renamed itself is not found, and is only counted.
		if len(found) > 0 && found[0].ServerID != server {
			return fmt.Errorf("%s plays on %s, but the database has %q for its owner", p.Name, server, found[0].ServerID)
		}
	}
	for _, m := range c.servers {
		gauges, err := m.gauges(ctx)
		if err != nil {
			return err
		}
		live, avatars := gauges["lamina_players_online"]+gauges["lamina_players_lingering"], gauges["lamina_world_avatars"]
		if live != connected[m.id] || avatars > live {
			return fmt.Errorf("%s has %d players and %d avatars, but %d robots play there", m.id, live, avatars, connected[m.id])
		}
	}
	return nil
}

func checkRosters(ctx context.Context, db *pgx.Conn, players []Player) error {
	for _, p := range players {
		found, err := procs.PartyRosters{PlayerIDs: []int64{p.ID}}.Call(ctx, db)
		if err != nil {
			return err
		}
		stored, leader := append(found, procs.Roster{})[0], ""
		if i := slices.Index(stored.MemberIDs, stored.LeaderID); i >= 0 {
			leader = stored.MemberNames[i]
		}
		if told := p.Tap.roster(); told.GetPartyId() != stored.PartyID || told.GetLeader() != leader || !slices.Equal(told.GetMembers(), stored.MemberNames) {
			return fmt.Errorf("%s was last told of party %d of %v, led by %q, but the database has party %d of %v, led by %q",
				p.Name, told.GetPartyId(), told.GetMembers(), told.GetLeader(), stored.PartyID, stored.MemberNames, leader)
		}
	}
	return nil
}
