package operator

import (
	"cmp"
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
	"github.com/lamina-mmo/lamina/internal/ops/scripts"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	maxUnstored     = 2000
	maxBatch        = 200
	maxCommandBytes = 8 << 10
	maxFieldBytes   = 1 << 10
	usuallyListed   = 20
	maxListed       = 1000
	// storePause gathers a busy script's records into batches.
	storePause = 250 * time.Millisecond
	// lastChance is how long a stopping node waits for the database.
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

// An audit keeps records until the database has them. No command waits for that. Any goroutine may add a record.
type audit struct {
	nodeID, databaseURL string
	log                 zerolog.Logger
	failing             bool // the last try to store records has failed; it belongs to the first shard's loop

	mu       sync.Mutex
	unstored []entry
	dropped  int // since the last batch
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
		Key: rand.Text(), At: r.At, Member: a.nodeID,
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

// store runs every storePause.
func (a *audit) store(t *user.Turn) error {
	err := a.flushInTurn(t)
	if err != nil && !a.failing {
		a.log.Warn().Err(err).Msg("cannot store the audit log for now; its records are kept")
	}
	a.failing = err != nil
	return nil
}

func (a *audit) flushInTurn(t *user.Turn) error {
	return a.flush(func(call procs.RecordCommands) error {
		_, err := user.Await(t, call)
		return err
	})
}

// storeDirectly is for when the user layer has stopped.
func (a *audit) storeDirectly(ctx context.Context, call procs.RecordCommands) error {
	conn, err := pgdial.ConnectWritable(ctx, a.databaseURL)
	if err != nil {
		return errors.New("cannot reach the database")
	}
	defer conn.Close(ctx)
	_, err = call.Call(ctx, conn)
	return err
}

// flush stores what was added before it began. Two calls may overlap, because the
// database stores a record with a given key only once.
func (a *audit) flush(store func(procs.RecordCommands) error) error {
	for batch := range slices.Chunk(a.waiting(), maxBatch) {
		text, err := json.Marshal(batch)
		if err == nil {
			err = store(procs.RecordCommands{Records: string(text)})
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
	if err := a.flush(func(call procs.RecordCommands) error { return a.storeDirectly(ctx, call) }); err != nil {
		for _, e := range a.waiting() {
			a.log.Warn().Err(err).Interface("record", e).Msg("an audit record was not stored")
		}
	}
}

func (a *audit) list(t *user.Turn, limit *int32, beforeID *int64) (entries []entry, _ error) {
	query := procs.ListCommands{Limit: *cmp.Or(limit, new(int32(usuallyListed))), BeforeID: *cmp.Or(beforeID, new(int64(math.MaxInt64)))}
	if query.Limit < 1 || query.Limit > maxListed {
		return nil, fmt.Errorf("the limit is from 1 to %d", maxListed)
	}
	if err := a.flushInTurn(t); err != nil {
		return nil, fmt.Errorf("%d records wait for the database: %w", len(a.waiting()), err)
	}
	rows, err := user.Await(t, query)
	for _, r := range rows {
		entries = append(entries, entry{
			ID: r.ID, At: r.At.UTC().Truncate(time.Millisecond), Who: r.Who, Member: r.Member,
			Source: r.Source, Command: r.Command, Calls: r.Calls, Outcome: r.Outcome,
		})
	}
	return entries, err
}
