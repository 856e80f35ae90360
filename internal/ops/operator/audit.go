package operator

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/ops/scripts"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	maxUnstored     = 2000
	maxBatch        = 200
	maxCommandBytes = 8 << 10
	maxFieldBytes   = 1 << 10
	maxListed       = 1000
	// storePause gathers a busy script's records into batches.
	storePause = 250 * time.Millisecond
	// lastChance is how long a stopping member waits for the database.
	lastChance = 2 * time.Second
)

// An entry is a row of lamina.audit.
type entry struct {
	ID      int64     `json:"-" lua:"id,string"`
	Key     string    `json:"key" lua:"-"`
	At      time.Time `json:"at"`
	Who     string    `json:"who"`
	Member  string    `json:"member"`
	Source  string    `json:"source"`
	Command string    `json:"command"`
	Calls   string    `json:"calls"`
	Outcome string    `json:"outcome"`
}

// An audit keeps records until the database has them. No command waits for that.
type audit struct {
	shard       *engine.Shard
	databaseURL string
	log         zerolog.Logger
	added       chan struct{}

	mu       sync.Mutex
	unstored []entry
	dropped  int // since the last batch
}

func newAudit(shard *engine.Shard, databaseURL string, log zerolog.Logger) *audit {
	return &audit{shard: shard, databaseURL: databaseURL, log: log, added: make(chan struct{}, 1)}
}

func (a *audit) add(r console.Record) {
	e := a.entryOf(r)
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.unstored) >= maxUnstored {
		// A busy hook must not push out what people did.
		victim := max(0, slices.IndexFunc(a.unstored, func(e entry) bool { return e.Source == scripts.Source }))
		a.unstored = slices.Delete(a.unstored, victim, victim+1)
		a.dropped++
	}
	a.unstored = append(a.unstored, e)
	select {
	case a.added <- struct{}{}:
	default:
	}
}

func (a *audit) entryOf(r console.Record) entry {
	var calls []string
	for _, name := range slices.Sorted(maps.Keys(r.Calls)) {
		if count := r.Calls[name]; count > 1 {
			name = fmt.Sprintf("%s x%d", name, count)
		}
		calls = append(calls, name)
	}
	outcome := "ok"
	if r.Err != nil {
		outcome = "error: " + r.Err.Error()
	}
	return entry{
		Key: rand.Text(), At: r.At, Member: a.shard.NodeID(),
		Who: storable(r.Who, maxFieldBytes), Source: storable(r.Source, maxFieldBytes), Command: storable(r.Text, maxCommandBytes),
		Calls: storable(strings.Join(calls, ", "), maxFieldBytes), Outcome: storable(outcome, maxFieldBytes),
	}
}

// storable cuts text, and replaces what PostgreSQL would refuse.
func storable(text string, most int) string {
	if len(text) > most {
		text = fmt.Sprintf("%s... (%d bytes)", text[:most], len(text))
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// run stores records as they come, until ctx ends.
func (a *audit) run(ctx context.Context) {
	for failed := false; ; {
		if !failed {
			select {
			case <-a.added:
			case <-ctx.Done():
				return
			}
		}
		err := a.flush(ctx, a.storeByLayer)
		if err != nil && !failed && ctx.Err() == nil {
			a.log.Warn().Err(err).Msg("cannot store the audit log for now; its records are kept")
		}
		failed = err != nil
		select {
		case <-time.After(storePause):
		case <-ctx.Done():
			return
		}
	}
}

func (a *audit) storeByLayer(ctx context.Context, call procs.RecordCommands) error {
	_, err := builtin.Do(ctx, a.shard, func(t *user.Turn) (struct{}, error) { return user.Await(t, call) })
	return err
}

// storeDirectly is for when the layer has stopped.
func (a *audit) storeDirectly(ctx context.Context, call procs.RecordCommands) error {
	conn, err := pgdial.ConnectWritable(ctx, a.databaseURL)
	if err != nil {
		return errors.New("cannot reach the database")
	}
	defer conn.Close(ctx)
	_, err = call.Call(ctx, conn)
	return err
}

// flush stores what was added before it began. Two may overlap: the keys see to
// it that a record is stored once.
func (a *audit) flush(ctx context.Context, store func(context.Context, procs.RecordCommands) error) error {
	for batch := range slices.Chunk(a.waiting(), maxBatch) {
		text, err := json.Marshal(batch)
		if err == nil {
			err = store(ctx, procs.RecordCommands{Records: string(text)})
		}
		if err != nil {
			return err
		}
		a.forget(batch)
	}
	return nil
}

func (a *audit) waiting() []entry {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.unstored)
}

// forget drops a batch that is stored, and records any gap before it.
func (a *audit) forget(batch []entry) {
	stored := map[string]bool{}
	for _, e := range batch {
		stored[e.Key] = true
	}
	a.mu.Lock()
	a.unstored = slices.DeleteFunc(a.unstored, func(e entry) bool { return stored[e.Key] })
	dropped := a.dropped
	a.dropped = 0
	a.mu.Unlock()
	if dropped > 0 {
		a.add(console.Record{Caller: console.Caller{Source: "audit"}, At: time.Now(), Err: fmt.Errorf("%d records were dropped", dropped)})
	}
}

// close stores what is left, or else logs it.
func (a *audit) close() {
	ctx, cancel := context.WithTimeout(context.Background(), lastChance)
	defer cancel()
	if err := a.flush(ctx, a.storeDirectly); err != nil {
		for _, e := range a.waiting() {
			a.log.Warn().Err(err).Interface("record", e).Msg("an audit record was not stored")
		}
	}
}

func (a *audit) list(ctx context.Context, limit *int32, beforeID *int64) ([]entry, error) {
	query := procs.ListCommands{Limit: 20, BeforeID: math.MaxInt64}
	if limit != nil {
		if query.Limit = *limit; *limit < 1 || *limit > maxListed {
			return nil, fmt.Errorf("the limit is from 1 to %d", maxListed)
		}
	}
	if beforeID != nil {
		query.BeforeID = *beforeID
	}
	if err := a.flush(ctx, a.storeByLayer); err != nil {
		return nil, fmt.Errorf("%d records wait for the database: %w", len(a.waiting()), err)
	}
	return builtin.Do(ctx, a.shard, func(t *user.Turn) (entries []entry, _ error) {
		rows, err := user.Await(t, query)
		for _, r := range rows {
			entries = append(entries, entry{
				ID: r.ID, At: r.At.UTC().Truncate(time.Millisecond), Who: r.Who, Member: r.Member,
				Source: r.Source, Command: r.Command, Calls: r.Calls, Outcome: r.Outcome,
			})
		}
		return entries, err
	})
}
