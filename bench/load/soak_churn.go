package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/loadtest/rover"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// A session is a login, some activities of a few seconds each, and one of three endings.
	activitiesPerSession = 4
	activityTime         = 4 * time.Second
	walkStep             = 200 * time.Millisecond
	// maxFailedShare allows for the activities that fail because another player changes something at the same time.
	maxFailedShare = 0.01
)

// playRefusals are the codes that ordinary play among strangers brings about.
var playRefusals = []string{packets.NotFound, "ALREADY_IN_PARTY", "NOT_IN_PARTY", "PARTY_FULL"}

// A churn is the players of a soak. They keep their accounts, so no table has a reason to grow.
type churn struct {
	names []string
	key   string

	mu       sync.Mutex
	atlas    rover.Atlas
	done     map[string]int
	failed   map[string]int
	failures map[string]error // the latest of each activity
}

func newChurn(players int) *churn {
	c := &churn{key: rand.Text() + rand.Text(), done: map[string]int{}, failed: map[string]int{}, failures: map[string]error{}}
	for i := range players {
		c.names = append(c.names, fmt.Sprint("Soaker", i))
	}
	return c
}

// An activity takes a player through one part of the framework, and out again.
type activity func(*churn, context.Context, *client.Client) error

var activities = map[string]activity{
	"zones": (*churn).wander, "parties": (*churn).party, "rooms": (*churn).match, "chat": (*churn).chat,
}

func (c *churn) play(ctx context.Context, addrs []string) {
	var players sync.WaitGroup
	for _, name := range c.names {
		players.Go(func() {
			for pause(ctx, mathrand.N(activityTime)) == nil {
				c.session(ctx, addrs[mathrand.N(len(addrs))], name)
			}
		})
	}
	players.Wait()
}

func (c *churn) session(ctx context.Context, addr, name string) {
	player, err := client.Dial(ctx, addr, client.Options{Version: version.Newest})
	if err == nil {
		defer player.Close() // unless it has logged out, it lingers, or its next login replaces it
		_, err = player.Login(ctx, &pb.CLGS_LOGIN_REQ{Name: name, DeviceKey: c.key, Create: true})
	}
	if c.count(ctx, "logins", err); err != nil {
		return
	}
	client.On(player, func(invitation *pb.GSCL_PARTY_INVITE_NOT) {
		client.Go(player, &pb.CLGS_PARTY_JOIN_REQ{PartyId: invitation.PartyId}, func(_ *pb.GSCL_PARTY_JOIN_ACK, err error) { c.count(ctx, "party joins", err) })
	})
	names := slices.Sorted(maps.Keys(activities))
	for range activitiesPerSession {
		name := names[mathrand.N(len(names))]
		c.count(ctx, name, activities[name](c, ctx, player))
	}
	switch mathrand.N(3) {
	case 0:
		c.count(ctx, "logouts", player.Logout(ctx))
	case 1: // it drops in the middle of the world
		_, err := world.Enter(ctx, player, world.Options{})
		c.count(ctx, "drops", err)
	default: // it drops in the middle of a match
		_, err := room.NewLobby(player, room.Options{}).Match(ctx, &pb.CLGS_ROOM_MATCH_REQ{Kind: "arena"})
		c.count(ctx, "drops", err)
	}
}

func (c *churn) count(ctx context.Context, what string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case ctx.Err() != nil, slices.Contains(playRefusals, packets.CodeOf(err)):
	case err == nil:
		c.done[what]++
	default:
		c.failed[what]++
		c.failures[what] = err
	}
}

// targets returns the checks that the soak has really done each activity.
func (c *churn) targets() (all []target) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, what := range []string{"logins", "logouts", "drops", "zones", "gates", "parties", "party joins", "rooms", "chat"} {
		done, failed := c.done[what], c.failed[what]
		text := fmt.Sprintf("%s: %d done, %d failed", what, done, failed)
		if failed > 0 {
			text += fmt.Sprintf(", such as with %v", c.failures[what])
		}
		all = append(all, target{done > 0 && float64(failed) <= maxFailedShare*float64(done), text})
	}
	return all
}

// wander enters the world, walks towards a gate, passes it if it gets there, and leaves.
func (c *churn) wander(ctx context.Context, player *client.Client) error {
	view, err := world.Enter(ctx, player, world.Options{})
	if err != nil {
		return err
	}
	c.mu.Lock()
	walker := rover.New(view, &c.atlas)
	gates := view.Zone().Gates
	walker.Settle(gates[mathrand.N(len(gates))].To)
	c.mu.Unlock()
	for range activityTime / walkStep {
		c.mu.Lock()
		_, gate := walker.Step(walkStep.Seconds())
		c.mu.Unlock()
		if gate != "" {
			c.count(ctx, "gates", view.Gate(ctx, gate))
		}
		if err := pause(ctx, walkStep); err != nil {
			return err
		}
	}
	return view.Exit(ctx)
}

func (c *churn) stranger() string { return c.names[mathrand.N(len(c.names))] }

func (c *churn) party(ctx context.Context, player *client.Client) error {
	_, err := client.Call(ctx, player, &pb.CLGS_PARTY_INVITE_REQ{Name: c.stranger()})
	if code := packets.CodeOf(err); err != nil && code != packets.BadRequest && !slices.Contains(playRefusals, code) { // it may have drawn itself
		return err
	}
	if err := pause(ctx, activityTime); err != nil {
		return err
	}
	_, err = client.Call(ctx, player, &pb.CLGS_PARTY_LEAVE_REQ{})
	return err
}

func (c *churn) match(ctx context.Context, player *client.Client) error {
	lobby := room.NewLobby(player, room.Options{})
	if _, err := client.Call(ctx, player, &pb.CLGS_ROOM_LIST_REQ{}); err != nil {
		return err
	}
	if _, err := lobby.Match(ctx, &pb.CLGS_ROOM_MATCH_REQ{Kind: []string{"arena", "isle"}[mathrand.N(2)]}); err != nil {
		return err
	}
	if err := pause(ctx, activityTime); err != nil {
		return err
	}
	_, err := client.Call(ctx, player, &pb.CLGS_ROOM_LEAVE_REQ{})
	return err
}

func (c *churn) chat(ctx context.Context, player *client.Client) error {
	channel := fmt.Sprint("soak-", mathrand.N(10))
	if _, err := client.Call(ctx, player, &pb.CLGS_CHANNEL_JOIN_REQ{Name: channel}); err != nil {
		return err
	}
	for _, req := range []*pb.CLGS_CHAT_REQ{{Channel: pb.Channel_NAMED, To: channel}, {Channel: pb.Channel_WHISPER, To: c.stranger()}} {
		req.Text = "still here"
		if _, err := client.Call(ctx, player, req); err != nil && packets.CodeOf(err) != packets.NotFound {
			return err
		}
	}
	if err := pause(ctx, activityTime); err != nil {
		return err
	}
	_, err := client.Call(ctx, player, &pb.CLGS_CHANNEL_LEAVE_REQ{Name: channel})
	return err
}
