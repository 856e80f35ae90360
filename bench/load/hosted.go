package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/launcher"
)

const (
	// mapGuests is how many players a map holds.
	mapGuests = 16
	// mapWarmUp leaves entry out of the figures, and lets the guests spread out.
	mapWarmUp       = 2 * time.Second
	maxDirectShare  = 0.1
	maxReplaceDelay = 3 * time.Second
)

// hosted measures what one map costs the server, and how long a lost host stops play.
// It has one server, so nothing of the play crosses the cluster link.
func (c *command) hosted(ctx context.Context) error {
	var targets []target
	err := withCluster(ctx, c.Lamina, 1, nil, func(s *cluster) error {
		bytes, err := c.hostedBytes(ctx, s)
		if err != nil {
			return err
		}
		outages, err := hostOutages(ctx, s)
		targets = append([]target{bytes}, outages...)
		return err
	})
	if fmt.Println(); err != nil {
		return err
	}
	return judge(targets...)
}

func (c *command) hostedBytes(ctx context.Context, s *cluster) (target, error) {
	fmt.Printf("## The server's bytes a second for %d players who walk, %v for each row\n\n", mapGuests, c.TableDuration)
	fmt.Println("| played | sent | received | both | snapshots a second, each |")
	fmt.Println("|---|---:|---:|---:|---:|")
	var totals []float64
	for _, way := range []route{inZone, onServer, relayed, direct} {
		err := withParty(ctx, s, way, func(p *party, _ *launcher.Program) error {
			if err := pause(ctx, mapWarmUp); err != nil {
				return err
			}
			began, seen, views := time.Now(), p.snapshots.Load(), p.views.Load()
			used, err := s.clientTraffic(ctx, c.TableDuration)
			if p.views.Load() != views {
				return errors.New("a view started afresh during play")
			}
			snapshots := float64(p.snapshots.Load()-seen) / time.Since(began).Seconds() / mapGuests
			fmt.Printf("| %s | %.0f | %.0f | %.0f | %.1f |\n", way, used.down, used.up, used.down+used.up, snapshots)
			totals = append(totals, used.down+used.up)
			return err
		})
		if err != nil {
			return target{}, fmt.Errorf("%s: %w", way, err)
		}
	}
	share := totals[3] / min(totals[0], totals[1])
	return target{share < maxDirectShare, fmt.Sprintf("a directly hosted map costs the server under a tenth of the bytes (%.1f%%)", 100*share)}, nil
}

func hostOutages(ctx context.Context, s *cluster) (targets []target, _ error) {
	fmt.Printf("\n## From a signal to the host until the last of %d guests has had a step confirmed by its successor\n\n", mapGuests)
	fmt.Println("| played | signal | seconds |")
	fmt.Println("|---|---|---:|")
	for _, way := range []route{relayed, direct} {
		for _, blow := range []struct {
			name   string
			signal syscall.Signal
		}{{"SIGKILL", syscall.SIGKILL}, {"SIGSTOP", freezeSignal}} {
			err := withParty(ctx, s, way, func(p *party, host *launcher.Program) error {
				took, err := p.outage(ctx, host, blow.signal)
				fmt.Printf("| %s | %s | %.2f |\n", way, blow.name, took.Seconds())
				targets = append(targets, target{took <= maxReplaceDelay, fmt.Sprintf("%s, play goes on within %v of %s (%.2f s)", way, maxReplaceDelay, blow.name, took.Seconds())})
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", way, blow.name, err)
			}
		}
	}
	return targets, nil
}

// A route is how a party's play travels.
type route string

const (
	inZone   route = "in a server's zone"
	onServer route = "on a map that the server hosts"
	relayed  route = "on a relayed map"
	direct   route = "on a directly hosted map"
)

func (r route) hasHost() bool { return r == relayed || r == direct }
