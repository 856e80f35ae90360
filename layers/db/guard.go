package db

import (
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// guardOf returns the call that locks the jobs' players and checks their keys.
func guardOf(jobs []*job, wait bool, floor int64) procs.GuardWrites {
	column := func() []int64 { return make([]int64, len(jobs)) }
	g := procs.GuardWrites{Players: column(), Epochs: column(), Logins: column(), Seqs: column(), Indexes: column(), Wait: wait, KnownFloor: floor}
	g.Requests = make([]byte, 0, len(jobs)*len(queue.Digest{}))
	for i, j := range jobs {
		g.Players[i], g.Epochs[i], g.Logins[i], g.Seqs[i], g.Indexes[i] = j.key.Player, j.key.Epoch, j.key.Login, j.key.Seq, j.key.Index
		g.Requests = append(g.Requests, j.key.Request[:]...)
		if j.key.Claim != 0 || j.key.AskerClaim != 0 || j.call.Key.IsJob() {
			if g.Claims == nil {
				g.Claims = make([]int64, 2*len(jobs))
			}
			g.Claims[i], g.Claims[len(jobs)+i] = j.key.Claim, j.key.AskerClaim
		}
		if j.kind == barrier {
			g.Logins[i] = -1 // No receipt has it, so none can hide that the lock is taken.
		}
	}
	return g
}

// receiptsOf returns the call that stores the outcomes of writes.
func receiptsOf(outcomes []outcome) procs.StoreReceipts {
	column := func() []int64 { return make([]int64, 0, len(outcomes)) }
	r := procs.StoreReceipts{
		Players: column(), Logins: column(), Seqs: column(), Indexes: column(), Calls: column(),
		Routines: make([]string, 0, len(outcomes)), Requests: make([]byte, 0, len(outcomes)*len(queue.Digest{})),
		Starts: make([]int32, 0, len(outcomes)), Lengths: make([]int32, 0, len(outcomes)),
	}
	for _, o := range outcomes {
		if !o.receipt {
			continue
		}
		r.Players = append(r.Players, o.job.key.Player)
		r.Logins = append(r.Logins, o.job.key.Login)
		r.Seqs = append(r.Seqs, o.job.key.Seq)
		r.Indexes = append(r.Indexes, o.job.key.Index)
		r.Requests = append(r.Requests, o.job.key.Request[:]...)
		r.Calls = append(r.Calls, o.job.id)
		r.Routines = append(r.Routines, o.job.routine.name)
		r.Starts, r.Lengths = append(r.Starts, int32(len(r.Results)+1)), append(r.Lengths, int32(len(o.result)))
		r.Results = append(r.Results, o.result...)
	}
	return r
}

// applyVerdicts deals with the jobs that the guard held back. If there are any,
// the transaction may have run them, and so must not commit.
func (t *transaction) applyVerdicts() (passed bool, err error) {
	verdicts, err := procs.GuardWrites{}.Scan(t.control.guard.result.rows(t.conn.conn.TypeMap()))
	if err != nil {
		return false, err
	}
	if t.control.guard.result.oversized() && len(t.guarded) > 1 {
		return false, fmt.Errorf("the receipts of one batch are larger than %d MiB", maxResultBytes>>20)
	}
	var held [maxBatch]bool
	for _, v := range verdicts {
		j := t.guarded[v.Place-1]
		if j.kind == barrier && v.Verdict != "locked" {
			continue
		}
		held[v.Place-1], j.attempt.ran = true, true
		t.applyVerdict(j, v)
	}
	passed = true
	for i, j := range t.guarded {
		if held[i] {
			passed = false
		} else {
			// The job holds its lock and has no receipt. That overrides what an attempt before a failover found.
			j.doubted, j.call.Replayed, j.screened = time.Time{}, false, true
		}
	}
	return passed, nil
}

func (t *transaction) applyVerdict(j *job, v procs.GuardWritesRow) {
	switch v.Verdict {
	case "receipt":
		t.replay(j, v)
	case "reused":
		j.answer(packets.Errorf(packets.SeqReused, "a different request has used the number %d", j.key.Seq))
	case "locked":
		j.alone = true
	case "deposed":
		j.answer(queue.ErrDeposed)
	case "asker deposed":
		j.answer(queue.ErrAskerDeposed)
	case "job ended":
		j.answer(queue.ErrJobEnded)
	case "replaced":
		j.answer(packets.Errorf(packets.Replaced, "the player has logged in elsewhere"))
	case "resumed":
		j.answer(queue.ErrResumed)
	case "void":
		j.answer(packets.Errorf(packets.Replaced, "the database was restored to an earlier state; log in again"))
	case "pruned":
		j.giveUp(packets.Errorf(packets.StaleSeq, "request %d is too old to be sent again", j.key.Seq))
	default:
		j.giveUp(fmt.Errorf("%s: this server does not know the guard's verdict %q", j.routine.req, v.Verdict))
	}
}

// replay takes a job's outcome from its receipt. Even a receipt that cannot be used shows that
// something was stored, so the answer must then not be a plain failure.
func (t *transaction) replay(j *job, v procs.GuardWritesRow) {
	j.call.Replayed = v.CallID != j.id
	var err error
	if v.Routine != j.routine.name {
		err = fmt.Errorf("write %d of request %d has already run, as a call of %s", j.key.Index, j.key.Seq, v.Routine)
	} else if err = j.scan(v.Result, t.conn.conn.TypeMap()); err == nil || packets.RefusalOf(err) != nil {
		if !j.inDoubt() {
			j.doubted = time.Now()
		}
		t.outcomes = append(t.outcomes, outcome{job: j, err: err, replayed: &mark{j.key, v.CallID, v.StoredAt}})
		return
	}
	t.config.Log.Warn().Str("packet", j.routine.req).Int64("player", j.call.Key.Player).Err(err).Msg("a receipt does not fit its call")
	j.answer(packets.Errorf(packets.OutcomeUnknown, "the request has run before, and its outcome cannot be read"))
}

// confirmReplays answers the jobs that have receipts. A receipt can be visible here and
// yet missing on the synchronous standby, if its commit's wait was cut short. So it
// counts only once a later commit that wrote WAL has returned.
func (t *transaction) confirmReplays() error {
	if len(t.outcomes) == 0 {
		return nil
	}
	t.steps = append(t.steps[:0], &t.control.rollback, &t.control.begin)
	return t.commit()
}
