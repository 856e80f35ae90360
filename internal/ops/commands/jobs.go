package commands

import (
	"errors"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/user"
)

type jobRow struct {
	ID                        int64
	Kind, State, Due, Args    string
	Attempts                  int32
	ActorKey, Calendar, Error *string
}

func listJobs(t *user.Turn, state, kind *string, limit *int) ([]jobRow, error) {
	most, err := rowLimit(limit)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", "waiting", "running", "failed"}, valueOf(state)) {
		return nil, errors.New(`the state is "waiting", "running" or "failed", or nil for all`)
	}
	jobs, err := user.Await(t, procs.ListJobs{State: valueOf(state), Kind: valueOf(kind), Limit: most})
	rows := make([]jobRow, len(jobs))
	for i, j := range jobs {
		rows[i] = jobRow{
			ID: j.ID, Kind: j.Kind, State: j.State, Due: j.Due.UTC().Format(time.RFC3339), Args: j.Args, Attempts: j.Attempts,
			ActorKey: orNil(j.ActorKey), Calendar: orNil(j.Calendar), Error: orNil(j.Error),
		}
	}
	return rows, err
}

func retryJob(t *user.Turn, id int64) (bool, error) { return user.Await(t, procs.RetryJob{ID: id}) }

func cancelJob(t *user.Turn, id int64) (bool, error) {
	return user.Await(t, procs.DropJob{ID: id})
}
