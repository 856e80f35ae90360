package center

import (
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	leasePause = 100 * time.Millisecond
	// renewalsPerLease is also how often a standby checks on a leader that it hears.
	renewalsPerLease = 5
	// warmUp is how long after taking over a leader may still lack a server's report.
	warmUp = 4 * time.Second
	// answerPatience outlasts the database layer's usual timeouts.
	answerPatience = time.Minute
)

// A lease makes one center the leader. PostgreSQL counts it from when a renewal
// arrives, and we count nine tenths of it from before that is sent. So a leader
// has always stood down before another can take over, however long it was frozen.
type lease struct {
	shard  *engine.Shard
	length time.Duration
	log    zerolog.Logger

	term     int64 // the last one that this center held, until it is released
	since    time.Time
	askedAt  time.Time
	leading  bool // as last logged
	asking   bool
	answered user.Signal // raised when asking ends
	resigned bool
}

func newLease(shard *engine.Shard, length time.Duration, log zerolog.Logger) *lease {
	l := &lease{shard: shard, length: length, log: log}
	builtin.Registry(shard).Every(leasePause, l.tend)
	shard.BeforeStop(builtin.Func(l.resign))
	return l
}

// informed reports whether we lead, and have for long enough to know the cluster.
func (l *lease) informed(t *user.Turn) bool {
	return l.shard.Cluster.Term() != 0 && t.Now().Sub(l.since) >= warmUp
}

// tend renews the lease, or tries to take it.
func (l *lease) tend(t *user.Turn) error {
	defer l.logChange()
	nodes, stats := user.Plan(t), l.shard.Stats()
	led := slices.ContainsFunc(nodes, func(m user.Member) bool { return m.Term != 0 })
	// A center that is cut off from the servers would be no use as a leader.
	if l.resigned || !stats.Linked || led && t.Now().Sub(l.askedAt) < l.length/renewalsPerLease {
		return nil
	}
	// Of centers that are cut off from each other, the database favours one that hears servers.
	needed := stats.Servers > 0 && (!led || l.shard.Cluster.Term() != 0)
	l.askedAt, l.asking = t.Now(), true
	term, err := user.Await(t, procs.HoldLease{CenterID: l.shard.NodeID(), Term: l.term, Seconds: l.length.Seconds(), Needed: needed})
	l.asking = false
	l.answered.Raise()
	if err != nil {
		return err
	}
	if term != 0 && term != l.term {
		l.term, l.since, l.leading = term, t.Now(), false
	}
	if !l.resigned {
		l.shard.Cluster.Lead(term, l.askedAt.Add(l.length*9/10))
	}
	if term == 0 {
		return l.release(t)
	}
	return nil
}

// logChange logs when this center has begun or ceased to lead.
func (l *lease) logChange() {
	leading := l.shard.Cluster.Term() != 0
	switch {
	case leading == l.leading:
	case leading:
		l.log.Info().Int64("term", l.term).Msg("this center leads")
	default:
		l.log.Warn().Int64("term", l.term).Msg("this center no longer leads")
	}
	l.leading = leading
}

// resign lets a standby take over at once.
func (l *lease) resign(t *user.Turn) error {
	l.resigned, l.leading = true, false
	l.shard.Cluster.Lead(0, time.Time{})
	l.answered.Wait(t, answerPatience, func() bool { return !l.asking }) // that call may yet bring a new term
	return l.release(t)
}

// release ends what is left of our last term, after we have stood down.
func (l *lease) release(t *user.Turn) error {
	if l.term == 0 {
		return nil
	}
	l.logChange()
	_, err := user.Await(t, procs.ResignLease{Term: l.term})
	l.term = 0 // if the call has failed, the lease runs out by itself
	return err
}
