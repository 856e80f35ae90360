package guild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/examples/guild/pb"
	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets"

	laminapb "github.com/lamina-mmo/lamina/packets/pb"
)

// instalments is how many jobs found_guild creates.
const instalments = 10

// Chaos returns a scenario for `guild chaos`. The robots found so many guilds, and then join them and use their banks.
func Chaos(guilds int) loadtest.Scenario {
	c := &chaos{wanted: guilds}
	return loadtest.Scenario{Name: "chaos", Interval: 500 * time.Millisecond, Prepare: c.found, Start: c.start, Invariants: c.audit}
}

type chaos struct {
	mu      sync.Mutex
	wanted  int // guilds that are yet to be founded
	guilds  []int64
	members map[*loadtest.Robot][]int64 // the guilds that each robot is known to be in
}

func (c *chaos) found(ctx context.Context, r *loadtest.Robot) error {
	for c.takeOne() {
		ack, err := client.Call(ctx, r.Client, &pb.CLGS_GUILD_FOUND_REQ{})
		if err != nil {
			return err
		}
		c.joined(r, ack.Guild, true)
	}
	return nil
}

func (c *chaos) takeOne() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wanted--
	return c.wanted >= 0
}

func (c *chaos) joined(r *loadtest.Robot, guild int64, founded bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.members == nil {
		c.members = map[*loadtest.Robot][]int64{}
	}
	c.members[r] = append(c.members[r], guild)
	if founded {
		c.guilds = append(c.guilds, guild)
	}
}

func (c *chaos) start([]*loadtest.Robot) func(*loadtest.Robot, time.Time) {
	random := rand.New(rand.NewPCG(1, 2))
	return func(r *loadtest.Robot, due time.Time) {
		c.mu.Lock()
		mine := c.members[r]
		c.mu.Unlock()
		if len(mine) == 0 || random.IntN(4) == 0 {
			// Half of the joins go to a few guilds, so that players on different servers meet in them.
			among := c.guilds[:cmp.Or(min(len(c.guilds), random.IntN(2)*20), len(c.guilds))]
			guild := among[random.IntN(len(among))]
			loadtest.Request(r, "join", due, &pb.CLGS_GUILD_JOIN_REQ{Guild: guild}, func(_ *pb.GSCL_GUILD_JOIN_ACK, err error) error {
				if err == nil {
					c.joined(r, guild, false)
				}
				return expect(err, "GUILD_FULL")
			})
			return
		}
		// The guilds that it has joined last are the likeliest to have other members.
		deposit := &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: mine[len(mine)-1-random.IntN(min(len(mine), 8))], Amount: random.Int32N(41) - 20}
		loadtest.Request(r, "deposit", due, deposit, func(_ *pb.GSCL_GUILD_DEPOSIT_ACK, err error) error { return expect(err, "NOT_ENOUGH_GOLD") })
	}
}

func expect(err error, code string) error {
	if packets.CodeOf(err) == code {
		return loadtest.ErrExpected
	}
	return nil
}

func (c *chaos) audit(ctx context.Context, db *pgx.Conn, robots []*loadtest.Robot) error {
	if err := awaitJobs(ctx, db); err != nil {
		return err
	}
	return errors.Join(c.auditTables(ctx, db), auditDeposits(ctx, db, robots), c.auditOwners(ctx, db, robots))
}

func awaitJobs(ctx context.Context, db *pgx.Conn) error {
	for left := 1; left > 0; time.Sleep(100 * time.Millisecond) {
		before := left
		if err := db.QueryRow(ctx, `SELECT count(*) FROM lamina.jobs WHERE state <> 'failed'`).Scan(&left); err != nil {
			return fmt.Errorf("%d jobs have not ended: %w", before, err)
		}
	}
	return nil
}

func (c *chaos) auditTables(ctx context.Context, db *pgx.Conn) (err error) {
	for fault, query := range map[string]string{
		"jobs have failed": `SELECT count(*) FROM lamina.jobs`,
		"instalments were not paid exactly once": fmt.Sprintf(`
			SELECT count(*) FROM guild.guilds g CROSS JOIN generate_series(1, %d) n
			LEFT JOIN (SELECT guild_id, instalment, count(*) AS times FROM guild.ledger GROUP BY 1, 2) l ON (l.guild_id, l.instalment) = (g.id, n)
			WHERE l.times IS DISTINCT FROM 1`, instalments),
		"banks do not balance": `
			SELECT count(*) FROM guild.guilds g LEFT JOIN (SELECT guild_id, sum(amount) FROM guild.ledger GROUP BY 1) l ON l.guild_id = g.id
			WHERE g.bank <> coalesce(l.sum, 0) OR g.bank < 0`,
		"purses do not balance": `
			SELECT count(*) FROM guild.purses p WHERE p.gold <> 1000 - (SELECT coalesce(sum(amount), 0) FROM guild.ledger WHERE player_id = p.player_id)`,
	} {
		var n int
		if failure := db.QueryRow(ctx, query).Scan(&n); failure != nil {
			return failure
		}
		if n > 0 {
			err = errors.Join(err, fmt.Errorf("%d %s", n, fault))
		}
	}
	return err
}

// auditDeposits checks that each deposit that was acknowledged is stored once, and none that was refused.
func auditDeposits(ctx context.Context, db *pgx.Conn, robots []*loadtest.Robot) error {
	for _, r := range robots {
		var stored int
		if err := db.QueryRow(ctx, `SELECT count(*) FROM guild.ledger WHERE player_id = $1`, r.Player).Scan(&stored); err != nil {
			return err
		}
		least := r.Count("deposit", loadtest.Acknowledged)
		if most := least + r.Count("deposit", loadtest.Doubtful); stored < least || stored > most {
			return fmt.Errorf("%s has %d deposits, not %d to %d", r.Name, stored, least, most)
		}
	}
	return nil
}

// auditOwners asks every server for each guild. All must reach the one owner that the database names, and its memory
// must agree with the database. New players ask, because the faults may have driven all the robots off a server.
func (c *chaos) auditOwners(ctx context.Context, db *pgx.Conn, robots []*loadtest.Robot) error {
	const auditors = 25 // on each server. They share the guilds, as a player's requests run one at a time.
	addrs := map[string]bool{}
	for _, r := range robots {
		addrs[r.Addr] = true
	}
	var asking errgroup.Group
	var mu sync.Mutex // for db and asked
	asked := map[string]bool{}
	for addr := range addrs {
		for first := range auditors {
			asking.Go(func() error {
				auditor, err := client.Dial(ctx, addr, client.Options{})
				if err != nil {
					return err
				}
				defer auditor.Close()
				name := fmt.Sprint("Audit", rand.Uint32())
				_, err = auditor.Login(ctx, &laminapb.CLGS_LOGIN_REQ{Name: name, DeviceKey: strings.Repeat(name, 6), Create: true})
				for i := first; i < len(c.guilds) && err == nil; i += auditors {
					seen, refusal := client.Call(ctx, auditor, &pb.CLGS_GUILD_INFO_REQ{Guild: c.guilds[i]})
					if refusal != nil {
						return fmt.Errorf("guild %d does not answer %s: %w", c.guilds[i], auditor.ServerID(), refusal)
					}
					mu.Lock()
					asked[auditor.ServerID()] = true
					err = checkOwner(ctx, db, c.guilds[i], seen)
					mu.Unlock()
				}
				return err
			})
		}
	}
	if err := asking.Wait(); err != nil || len(asked) == len(addrs) {
		return err
	}
	return fmt.Errorf("only %d of %d servers have taken the audit's players", len(asked), len(addrs))
}

func checkOwner(ctx context.Context, db *pgx.Conn, guild int64, seen *pb.GSCL_GUILD_INFO_ACK) error {
	var owner string
	var bank int64
	err := db.QueryRow(ctx, `SELECT lamina.find_claim('guild', id::text), bank FROM guild.guilds WHERE id = $1`, guild).Scan(&owner, &bank)
	switch {
	case err != nil:
		return err
	case seen.Shard != owner:
		return fmt.Errorf("guild %d has two owners: it answers on %s, and the database names %s", guild, seen.Shard, owner)
	case seen.Bank != bank:
		return fmt.Errorf("guild %d has %d gold in memory, and %d in the database", guild, seen.Bank, bank)
	}
	return nil
}
