package tables

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// Load puts a version in use on every game server, or on none. It runs on any node. Servers have until the deadline to read it.
func Load(t *user.Turn, archive Archive, deadline time.Time) error {
	replaces, err := prepare(t, archive, deadline)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if _, err := user.Await(t, procs.UseData{Version: archive.Version, Replaces: replaces}); err != nil {
		return fmt.Errorf("recording the new version (cluster.plan() shows whether it is in use): %w", err)
	}
	return announce(t)
}

// prepare has every server read the version, and returns the versions that they were built with.
func prepare(t *user.Turn, archive Archive, deadline time.Time) (builtIn []string, _ error) {
	if _, err := user.Await(t, procs.StoreData{Version: archive.Version, Archive: archive.zipped}); err != nil {
		return nil, err
	}
	if s := builtin.Turn(t).NodeStats(); !s.Linked {
		return nil, errors.New("this node is cut off from the cluster")
	}
	user.Notify(t, user.AllServers(), &clusterpb.GSGS_READ_DATA_NOT{Version: archive.Version})
	var asked []string
	for {
		// The list is read each time, as a server may join meanwhile.
		servers := slices.DeleteFunc(builtin.LiveServers(t), func(m user.Member) bool { return slices.Contains(asked, m.ID) })
		if len(servers) == 0 {
			break
		}
		server := servers[0]
		if server.Data == "" {
			return nil, fmt.Errorf("%s runs a build that has no game data", server.ID)
		}
		left := max(deadline.Sub(t.Now()), time.Millisecond)
		ack, err := user.Ask(t, user.Server(server.ID).ReadOnly().Within(left), &clusterpb.GSGS_READ_DATA_REQ{Version: archive.Version})
		switch refusal := packets.RefusalOf(err); {
		case err == nil:
			asked, builtIn = append(asked, server.ID), append(builtIn, ack.BuiltIn)
		case refusal != nil && refusal.Code == packets.BadRequest:
			return nil, fmt.Errorf("%s refuses the tables:\n%s", server.ID, refusal.Message)
		default:
			return nil, fmt.Errorf("%s has not read the tables in time (%w). If they are large, it is still reading: run the command again", server.ID, err)
		}
	}
	if len(asked) == 0 {
		return nil, errors.New("no game server is running to check the tables")
	}
	return slices.Compact(slices.Sorted(slices.Values(builtIn))), nil
}

// Reset has every game server go back to the data that it was built with.
func Reset(t *user.Turn) error {
	if _, err := user.Await(t, procs.ResetData{}); err != nil {
		return err
	}
	return announce(t)
}

// announce tells the servers that the version in use has changed, and waits until they have followed.
func announce(t *user.Turn) error {
	user.Notify(t, user.AllServers(), &clusterpb.GSGS_DATA_CHANGED_NOT{})
	var late []string
	for _, server := range builtin.LiveServers(t) {
		if server.Data == "" {
			continue
		}
		if _, err := user.Ask(t, user.Server(server.ID).ReadOnly().Within(time.Second), &clusterpb.GSGS_DATA_CHANGED_REQ{}); err != nil {
			late = append(late, server.ID)
		}
	}
	if len(late) > 0 {
		return fmt.Errorf("the change is stored and holds for the whole cluster, but is not confirmed by %s: a server follows within %v of reaching the database",
			strings.Join(late, ", "), followPause)
	}
	return nil
}
