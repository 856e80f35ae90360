package loadtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/harness/chaos"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// chaosTimeout lets a robot give up on a silent server within a fault's time.
	chaosTimeout = 2 * time.Second
	// calmTime is how long play must go well before the cluster counts as recovered.
	calmTime = time.Second
)

// A chaosTrial breaks the cluster while the robots play.
type chaosTrial struct {
	noTrial
	cluster *chaos.Cluster
	run     *run
	err     error

	mu        sync.Mutex
	taps      map[*Robot]*chaos.Tap
	refusals  map[string]int64 // those that faults account for, by code
	troubled  time.Time        // when the latest refusal came that only a fault can cause
	trouble   error            // that refusal
	declined  time.Time        // when the latest refusal came that ordinary play can also cause
	decline   error            // that refusal
	served    time.Time        // when the game itself last answered a request
	recovered time.Time        // when the first stretch of play without trouble began
	missed    int              // pushes that the faults have cost
}

func (o *chaosTrial) join(r *run) (trial, error) {
	o.run, o.taps, o.refusals = r, map[*Robot]*chaos.Tap{}, map[string]int64{}
	return o, nil
}

func (o *chaosTrial) equip(r *Robot, options client.Options) client.Options {
	o.mu.Lock()
	defer o.mu.Unlock()
	r.chaos, o.taps[r] = o, new(chaos.Tap)
	options.Dial, options.Timeout = o.taps[r].Dial, chaosTimeout
	return options
}

func (o *chaosTrial) begin(ctx context.Context, _ time.Time, turn turnFunc) turnFunc {
	o.run.background.Go(func() {
		defer o.run.over.Store(true)
		var rogues sync.WaitGroup
		recovered := make(chan struct{})
		rogues.Go(func() { o.cluster.Misbehave(ctx, recovered) })
		defer rogues.Wait()
		defer close(recovered)
		o.cluster.Break(ctx)
		if err := o.awaitRecovery(ctx); err != nil {
			o.err = fmt.Errorf("the cluster did not recover: %w", err)
			return
		}
		o.cluster.Note("the cluster has recovered")
	})
	return turn
}

// awaitRecovery waits until the cluster is whole, and every robot has had a turn
// since a fault last cost a request.
func (o *chaosTrial) awaitRecovery(ctx context.Context) error {
	if err := o.cluster.AwaitWhole(ctx); err != nil {
		return err
	}
	span := calmTime + o.run.Scenario.Interval
	for deadline := time.Now().Add(chaos.Patience + span); ; {
		from := time.Now()
		if !wait.Pause(ctx, span) {
			return ctx.Err()
		}
		o.mu.Lock()
		var trouble error
		switch {
		case o.troubled.After(from):
			trouble = o.trouble
		case o.declined.After(from) && o.served.Before(from):
			trouble = o.decline
		default:
			o.recovered = from
		}
		o.mu.Unlock()
		if trouble == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("requests still fail: %w", trouble)
		}
	}
}

// note reports whether a fault accounts for the refusal of a call.
func (o *chaosTrial) note(call Call) (forgiven bool) {
	if o == nil {
		return false
	}
	_, forgiven = judge(call)
	o.mu.Lock()
	defer o.mu.Unlock()
	if !forgiven {
		o.served = time.Now()
		return false
	}
	code, refusal := packets.CodeOf(call.Err), fmt.Errorf("%s: %w", call.Operation, call.Err)
	o.refusals[code]++
	if code == packets.NotFound || code == packets.RateLimited {
		o.declined, o.decline = time.Now(), refusal
	} else {
		o.troubled, o.trouble = time.Now(), refusal
	}
	return true
}

func judge(call Call) (_ Outcome, forgiven bool) {
	// Chat and parties refuse a player whose server is dead as offline. Party chat stores
	// nothing, and may have reached some of the members when it fails.
	said, _ := call.Request.(*pb.CLGS_CHAT_REQ)
	partyChat := said.GetChannel() == pb.Channel_PARTY
	builtIn := call.Request.PacketInfo().ID < packets.FirstGameID
	switch code := packets.CodeOf(call.Err); {
	case call.Err == nil:
		return Acknowledged, false
	case code == packets.OutcomeUnknown, code == packets.StaleSeq, code == packets.Unavailable && partyChat:
		return Doubtful, true
	case code == packets.Unavailable, code == packets.Busy, code == packets.RateLimited, code == packets.NotFound && builtIn:
		return Refused, true
	case code == "", code == packets.Internal, errors.Is(call.Err, client.ErrNoAnswer):
		return Doubtful, false
	}
	return Refused, false
}

// excuses accepts the loss of any push that was due before the cluster had recovered.
func (o *chaosTrial) excuses(push missedPush) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.recovered.IsZero() || !push.due.After(o.recovered)
}

func (o *chaosTrial) audit(ctx context.Context) {
	var (
		players []chaos.Player
		ended   []error
	)
	for _, r := range o.run.robots {
		players = append(players, chaos.Player{ID: r.Player, Name: r.Name, Client: r.Client, Tap: o.taps[r]})
		if err := r.Client.Err(); err != nil {
			ended = append(ended, fmt.Errorf("%s lost its login on %s: %w", r.Name, r.Client.ServerID(), err))
		}
	}
	o.err = errors.Join(o.err, errors.Join(ended...), o.cluster.Audit(ctx, players, func(ctx context.Context, db *pgx.Conn) error {
		if invariants := o.run.Scenario.Invariants; invariants != nil && len(o.run.robots) > 0 {
			return invariants(ctx, db, o.run.robots)
		}
		return nil
	}))
}

func (o *chaosTrial) fill(_ *Report, excused []missedPush) { o.missed = len(excused) }

// summarize notes what came of each operation.
func (o *chaosTrial) summarize() {
	counts := map[string]map[Outcome]int{}
	for _, r := range o.run.robots {
		for _, call := range r.Record() {
			if counts[call.Operation] == nil {
				counts[call.Operation] = map[Outcome]int{}
			}
			counts[call.Operation][call.Outcome]++
		}
	}
	for _, operation := range slices.Sorted(maps.Keys(counts)) {
		c := counts[operation]
		o.cluster.Note("%-16s %6d acknowledged %6d refused %6d doubtful", operation, c[Acknowledged], c[Refused], c[Doubtful])
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cluster.Note("refusals that the faults explain: %s; missed pushes: %d", listCounts(o.refusals), o.missed)
}
