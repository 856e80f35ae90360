// Package chaos runs a cluster of this binary's own processes, breaks it as a seed
// says, and audits what the framework promises to every game.
//
// A Cluster belongs to one goroutine at a time. Break gives each fault a goroutine,
// and faults with the same target (a node, PostgreSQL or a wire) run one after another.
package chaos

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const centers = 2

// A plan is all that a seed decides.
type plan struct {
	servers  int
	settings []string      // for every node
	faults   []fault       // by time
	opening  time.Duration // the time of the faults that every plan has
	// How long bytes take each way, throughout the run.
	toNATS, toDatabase time.Duration
}

// A fault is one entry of the schedule: what breaks, when, and for how long.
type fault struct {
	kind
	at, lasts time.Duration
	server    int
	pick      int // which center, link or delay
}

func newPlan(seed uint64, duration time.Duration, replica bool, servers int) plan {
	random := rand.New(rand.NewPCG(seed, 0))
	either := func(key string, values ...string) string {
		return fmt.Sprintf("%s=%s", key, values[random.IntN(len(values))])
	}
	between := func(least, most time.Duration) time.Duration {
		return (least + time.Duration(random.Int64N(int64(most-least)))).Round(10 * time.Millisecond)
	}
	p := plan{opening: 5 * time.Second, servers: cmp.Or(servers, 2+random.IntN(3)), settings: []string{
		either("user.shards", "1", "2", "4"),
		either("database.workers", "1", "2", "4"),
		either("user.write_behind", "500ms", "5s"),
		either("account.linger", "1s", "5s"),
		either("limits.idle_timeout", "9s", "45s"),
	}}

	// The delays use a separate random stream, so that they do not change a seed's schedule.
	distances := rand.New(rand.NewPCG(seed, math.MaxUint64))
	millis := func(values ...time.Duration) time.Duration {
		return values[distances.IntN(len(values))] * time.Millisecond
	}
	p.toNATS, p.toDatabase = millis(0, 1, 5, 20, 40), millis(0, 1, 4, 8, 15)
	if i := slices.Index(p.settings, "database.workers=1"); i >= 0 && p.toDatabase > 8*time.Millisecond {
		// At this distance one worker cannot carry the default robots even without faults, and rightly answers BUSY.
		p.settings[i] = "database.workers=2"
	}

	// Random faults seldom cause the stale owners and lost answers that epochs and
	// receipts guard against, so every run opens with faults that do.
	first := random.IntN(p.servers)
	second := (first + 1) % p.servers
	p.faults = []fault{
		{kind: loseCommitReplies, at: 300 * time.Millisecond, lasts: time.Second, server: second},
		{kind: loseCommitReplies, at: 300 * time.Millisecond, lasts: time.Second, server: first},
		{kind: staleOwner, at: 2 * time.Second, lasts: 2500 * time.Millisecond, server: first},
		{kind: loseAnswers, at: 4500 * time.Millisecond, lasts: 500 * time.Millisecond, server: second},
	}
	all := kinds
	if replica {
		all = slices.Concat(kinds, replicaKinds)
		// This one needs servers that are writing, so it comes before all the others.
		const shift = 4 * time.Second
		for i := range p.faults {
			p.faults[i].at += shift
		}
		p.opening += shift
		p.faults = slices.Insert(p.faults, 0, fault{kind: failOverBehind, at: 300 * time.Millisecond, lasts: 1500 * time.Millisecond})
	}
	// The kinds are drawn from a shuffled deck, so that none comes twice before all have come.
	var deck []int
	for at := p.opening; at < duration; at += between(200*time.Millisecond, 2*time.Second) {
		if len(deck) == 0 {
			deck = random.Perm(len(all))
		}
		p.faults = append(p.faults, fault{
			kind: all[deck[0]], at: at, lasts: between(300*time.Millisecond, 5*time.Second),
			server: random.IntN(p.servers), pick: random.IntN(1 << 16),
		})
		deck = deck[1:]
	}
	return p
}
