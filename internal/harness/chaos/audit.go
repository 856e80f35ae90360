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
	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

// Patience is how long anything may take to come right. It covers the 30 s after
// which a server compares the versions of its players' rosters with the database.
const Patience = 45 * time.Second

// A Player is a robot as the audit sees it.
type Player struct {
	ID     int64
	Name   string
	Client *client.Client
	Tap    *Tap
}

// AwaitWhole waits until every node is ready and hears every server, and one center leads.
func (c *Cluster) AwaitWhole(ctx context.Context) error {
	if err := c.layout.AwaitJoined(ctx, Patience); err != nil {
		return err
	}
	_, err := c.layout.AwaitLeader(ctx, Patience)
	return err
}

// Audit checks the framework's promises, and then the game's, while the players stand still.
func (c *Cluster) Audit(ctx context.Context, players []Player, game func(context.Context, *pgx.Conn) error) error {
	db, err := pgx.Connect(ctx, c.primary.URL(database))
	if err != nil {
		return err
	}
	defer db.Close(context.WithoutCancel(ctx))
	// A client that has ended has neither a server nor a roster. The caller reports that it has ended.
	players = slices.DeleteFunc(slices.Clone(players), func(p Player) bool { return p.Client.Err() != nil })
	// Once a stale owner has written, there is no use in waiting for the rest to come right.
	if err = c.checkFences(ctx, db); err == nil {
		err = wait.Until(ctx, Patience, func() error { return errors.Join(c.checkOwners(ctx, db, players), checkRosters(ctx, db, players)) })
	}
	patient, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return errors.Join(err, game(patient, db))
}

// checkOwners checks that each account is live on the server that its client and the database name, and on no other.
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
	for _, n := range c.servers {
		metrics, err := n.Metrics(ctx)
		if err != nil {
			return err
		}
		live, avatars := int(metrics["lamina_players_online"]+metrics["lamina_players_lingering"]), int(metrics["lamina_world_avatars"])
		if live != connected[n.ID] || avatars > live {
			return fmt.Errorf("%s has %d players and %d avatars, but %d robots play there", n.ID, live, avatars, connected[n.ID])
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
