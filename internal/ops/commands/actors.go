package commands

import (
	"encoding/json"
	"fmt"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// The commands about actors and jobs read the database, so each covers the whole cluster.

const (
	defaultRows = 100
	maxRows     = 1000
)

func valueOf[T any](optional *T) (value T) {
	if optional != nil {
		value = *optional
	}
	return value
}

func rowLimit(limit *int) (int32, error) {
	switch {
	case limit == nil:
		return defaultRows, nil
	case *limit < 1 || *limit > maxRows:
		return 0, fmt.Errorf("the limit is from 1 to %d", maxRows)
	}
	return int32(*limit), nil
}

func listActors(t *user.Turn, kind *string, limit *int, afterKey *string) ([]procs.ListClaimsRow, error) {
	most, err := rowLimit(limit)
	if err != nil {
		return nil, err
	}
	return user.Await(t, procs.ListClaims{Kind: valueOf(kind), AfterKey: valueOf(afterKey), Limit: most})
}

type actorRow struct {
	Kind, Key, Shard string
	engine.ActorInspection
}

// inspectActor takes a key that is a number or a string.
func inspectActor(t *user.Turn, kind string, key any) (*actorRow, error) {
	row := &actorRow{Kind: kind, Key: fmt.Sprint(key)}
	if number, ok := key.(float64); ok {
		row.Key = fmt.Sprintf("%.0f", number)
	}
	var err error
	row.Shard, err = user.Await(t, procs.FindClaim{Kind: kind, Key: row.Key})
	if err != nil || row.Shard == "" {
		return nil, err
	}
	ack, err := user.Ask(t, user.Server(row.Shard).ReadOnly(), &clusterpb.GSGS_ACTOR_INSPECT_REQ{Kind: kind, Key: row.Key})
	switch {
	case packets.CodeOf(err) == packets.NotFound:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("asking %s, which has claimed the actor: %w", row.Shard, err)
	}
	return row, json.Unmarshal(ack.Inspection, &row.ActorInspection)
}

func inspectHere(t *user.Turn, req *clusterpb.GSGS_ACTOR_INSPECT_REQ) (*clusterpb.GSGS_ACTOR_INSPECT_ACK, error) {
	seen, here := builtin.Turn(t).Shard().Actors.Inspect(cluster.ActorID{Kind: req.Kind, Key: req.Key})
	if !here {
		return nil, packets.Errorf(packets.NotFound, "the actor is not loaded")
	}
	text, err := json.Marshal(seen)
	return &clusterpb.GSGS_ACTOR_INSPECT_ACK{Inspection: text}, err
}
