package db

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/procs"
)

const (
	outOfReach    = "the database is out of reach"
	noSpace       = "the database's disk is full"
	noConnections = "the database has no connections left"

	// fullFor is the least time for which the disk counts as full after a call has found it full. The
	// probe alone cannot tell, because the game's tables may be on another disk.
	fullFor = 3 * time.Second
)

var errNoStandby = errors.New("the database confirms no commits, as it waits for its synchronous standby")

// health is what /readyz, lamina_db_up and the log say about the database. Workers record the failures
// that they meet, and only the watcher reports.
type health struct {
	log     zerolog.Logger
	up      prometheus.Gauge
	verdict atomic.Pointer[string]

	connections atomic.Int64              // that the workers hold, without the reserved one
	refused     atomic.Bool               // PostgreSQL has refused a worker because it has no connections left
	full        atomic.Pointer[time.Time] // when a call last found the disk full
}

func (h *health) noteFull() { h.full.Store(new(time.Now())) }

func (h *health) trouble() string { return *h.verdict.Load() }

// report sets the verdict, which is empty if all is well, and logs each change.
func (h *health) report(trouble string, cause error) {
	old := h.verdict.Swap(&trouble)
	if trouble == "" {
		h.up.Set(1)
	} else {
		h.up.Set(0)
	}
	switch {
	case old == nil || *old == trouble:
	case trouble == "":
		h.log.Info().Msg("the database is back")
	case cause == nil:
		h.log.Error().Msg(trouble)
	default:
		h.log.Error().Err(oneLine{cause}).Msg(trouble)
	}
}

// TroubleOf describes a connection error in the same words as [Layer.Trouble].
func TroubleOf(err error) string {
	switch {
	case errors.Is(err, errUndecided):
		return errUndecided.Error()
	case errors.Is(err, errFormerPrimary):
		return errFormerPrimary.Error()
	case errors.Is(err, errNoStandby), errors.Is(err, errUnreplicated):
		return errNoStandby.Error()
	case errors.Is(err, pgdial.ErrReadOnly), faultOf(err) == readOnly:
		return pgdial.ErrReadOnly.Error()
	case hasState(err, tooManyConnections):
		return noConnections
	case hasState(err, diskFull):
		return noSpace
	}
	return outOfReach
}

// shortage checks whether the workers have run out of disk space or connections, which a probe alone
// would not show. Calls are still tried meanwhile, as some may succeed.
func (w *watcher) shortage() string {
	h := w.health
	if since := h.full.Load(); since != nil {
		var space bool
		if time.Since(*since) > fullFor {
			w.chore("looking for disk space", func(ctx context.Context) (err error) {
				space, err = procs.HasSpace{}.Call(ctx, w.conn)
				return err
			})
		}
		if !space || !h.full.CompareAndSwap(since, nil) {
			return noSpace
		}
	}
	if h.refused.Load() && h.connections.Load() == 0 {
		err := w.patiently(w.life, func(ctx context.Context) error {
			conn, err := pgx.ConnectConfig(ctx, w.uptime().host)
			if err == nil {
				hangUp(conn)
			}
			return err
		})
		if err != nil {
			return noConnections
		}
	}
	h.refused.Store(false)
	return ""
}
