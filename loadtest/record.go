package loadtest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/packets"
)

// An Outcome is what a robot knows of a request's effect.
type Outcome string

// The outcomes of a request.
const (
	Acknowledged Outcome = "acknowledged" // it ran, once
	Refused      Outcome = "refused"      // it did not run, or the game's rules turned it down
	Doubtful     Outcome = "doubtful"     // it may have run, once
)

// A Call is one request that a robot made with [Request], and what came of it.
type Call struct {
	Operation string
	Request   packets.Packet
	Outcome   Outcome
	Ack       packets.Packet // nil unless it was acknowledged
	Err       error          // nil if it was
}

// Record returns r's answered requests, in the order of their answers. Robots keep
// a record only under `lamina chaos`, and in a load test that has a DatabaseURL.
func (r *Robot) Record() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.record)
}

// Count returns how many of r's requests under an operation had this outcome.
func (r *Robot) Count(operation string, outcome Outcome) (n int) {
	for _, call := range r.Record() {
		if call.Operation == operation && call.Outcome == outcome {
			n++
		}
	}
	return n
}

func (r *Robot) keepsRecord() bool { return r.chaos != nil || r.run.DatabaseURL != "" }

// snapshot copies a request for the record, as its sender may reuse it.
func (r *Robot) snapshot(req packets.Packet) packets.Packet {
	if message, ok := req.(proto.Message); ok && r.keepsRecord() {
		return proto.Clone(message).(packets.Packet)
	}
	return req
}

func (r *Robot) keep(call Call) {
	if !r.keepsRecord() {
		return
	}
	call.Outcome, _ = judge(call)
	if call.Err != nil {
		call.Ack = nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record = append(r.record, call)
}

// invariantsTimeout is far above what a query for each of a million robots takes.
const invariantsTimeout = 10 * time.Minute

// withDatabase calls use with a connection to the run's database, if it has one.
func (r *run) withDatabase(ctx context.Context, use func(context.Context, *pgx.Conn) error) error {
	if r.DatabaseURL == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, invariantsTimeout)
	defer cancel()
	db, err := pgdial.ConnectWritable(ctx, r.DatabaseURL)
	if err != nil {
		return fmt.Errorf("cannot reach the database: %w", err)
	}
	defer db.Close(ctx)
	return use(ctx, db)
}

// checkInvariants counts an error if the database does not agree with the robots' records. It also does so after an interrupt.
func (r *run) checkInvariants(ctx context.Context) {
	err := r.withDatabase(context.WithoutCancel(ctx), func(ctx context.Context, db *pgx.Conn) error { return r.Scenario.Invariants(ctx, db, r.robots) })
	if err != nil {
		r.tally.fail("invariants", codeWrong, err.Error())
	}
}
