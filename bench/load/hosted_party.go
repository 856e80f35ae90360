package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/hosted"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/game/isles"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
	"github.com/lamina-mmo/lamina/loadtest/rover"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// hostVariable, if set in the environment, makes this program a volunteer of the server that it names.
const hostVariable = "LOAD_HOST_FOR"

const strollStep = 50 * time.Millisecond

// volunteer hosts maps until the process or its client ends.
func volunteer(ctx context.Context, addr string) error {
	c, err := newPlayer(ctx, addr)
	if err != nil {
		return err
	}
	if _, err := hosted.Volunteer(ctx, c, isles.Atlas(), hosted.HostOptions{Direct: true}); err != nil {
		return err
	}
	<-c.Context().Done()
	return c.Err()
}

func newPlayer(ctx context.Context, addr string) (*client.Client, error) {
	c, err := client.Dial(ctx, addr, client.Options{})
	if err != nil {
		return nil, err
	}
	if _, err := c.Login(ctx, &pb.CLGS_LOGIN_REQ{Name: "P" + rand.Text()[:10], DeviceKey: rand.Text() + rand.Text(), Create: true}); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// A party is players who stroll in one zone, or on one map.
type party struct {
	strollers        []*stroller
	room             string
	snapshots, views atomic.Int64
}

type stroller struct {
	client *client.Client
	view   *world.View
	guest  atomic.Pointer[hosted.Guest] // nil in a zone
	// moved is the first confirmed step of the latest term in which there was one.
	moved atomic.Pointer[step]
}

type step struct {
	term uint32
	at   time.Time
}

// withParty calls use once a party plays by the route. The host is nil unless the route has one.
func withParty(ctx context.Context, s *cluster, way route, use func(*party, *launcher.Program) error) (err error) {
	p, addr := new(party), s.Servers[0].Addr
	var host *launcher.Program
	if way.hasHost() {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		host = &launcher.Program{ID: "the host", Env: []string{hostVariable + "=" + addr}, Output: s.log}
		if err := host.Run(self); err != nil {
			return err
		}
		defer host.Kill()
	}
	walking, stop := context.WithCancel(ctx)
	var walker sync.WaitGroup
	defer func() {
		stop()
		walker.Wait()
		for _, one := range p.strollers {
			err = errors.Join(err, one.client.Logout(ctx))
			one.client.Close()
		}
	}()
	for range mapGuests {
		if err := p.add(ctx, addr, way); err != nil {
			return err
		}
	}
	walker.Go(func() { p.stroll(walking) })
	if err := until(ctx, "all play "+string(way), func() bool { return way == inZone || p.all(way.reaches) }); err != nil {
		return err
	}
	return use(p, host)
}

func (r route) reaches(s *stroller) bool {
	status, moved := s.guest.Load().Status(), s.moved.Load()
	onRoute := status.Live && r.hasHost() == (status.Host != 0) && (r == direct) == status.Direct
	return onRoute && moved != nil && moved.term == status.Term
}

func (p *party) all(holds func(*stroller) bool) bool {
	return !slices.ContainsFunc(p.strollers, func(s *stroller) bool { return !holds(s) })
}

func (p *party) add(ctx context.Context, addr string, way route) error {
	c, err := newPlayer(ctx, addr)
	if err != nil {
		return err
	}
	s := &stroller{client: c}
	p.strollers = append(p.strollers, s)
	options := world.Options{
		OnZone: func(*pb.GSCL_ZONE_NOT) { p.views.Add(1) },
		OnSnapshot: func(snapshot world.Snapshot) {
			p.snapshots.Add(1)
			if guest := s.guest.Load(); guest != nil && snapshot.Input > 0 {
				if term, last := guest.Status().Term, s.moved.Load(); last == nil || last.term != term {
					s.moved.Store(&step{term, time.Now()})
				}
			}
		},
	}
	if way == inZone {
		s.view, err = world.Enter(ctx, c, options)
		return err
	}
	var r *room.Room
	if lobby := room.NewLobby(c, room.Options{}); p.room == "" {
		r, err = lobby.Create(ctx, &pb.CLGS_ROOM_CREATE_REQ{Kind: "isle", Hidden: true})
	} else {
		r, err = lobby.Join(ctx, &pb.CLGS_ROOM_JOIN_REQ{Room: p.room})
	}
	if err != nil {
		return err
	}
	guest, err := hosted.Enter(ctx, r, hosted.Options{Options: options, Direct: way == direct})
	if err != nil {
		return err
	}
	p.room, s.view = r.ID(), guest.View
	s.guest.Store(guest)
	return nil
}

func (p *party) stroll(ctx context.Context) {
	var charts rover.Atlas
	var rovers []*rover.Rover
	for _, s := range p.strollers {
		r := rover.New(s.view, &charts)
		r.StaysInZone, rovers = true, append(rovers, r)
	}
	for steps := time.Tick(strollStep); ctx.Err() == nil; <-steps {
		for _, r := range rovers {
			r.Step(strollStep.Seconds())
		}
	}
}

// outage signals the host, and returns the time until every guest has walked under another.
func (p *party) outage(ctx context.Context, host *launcher.Program, signal syscall.Signal) (longest time.Duration, _ error) {
	term, began := p.strollers[0].guest.Load().Status().Term, time.Now()
	if err := launcher.Signal(host.PID(), signal); err != nil {
		return 0, err
	}
	err := until(ctx, "play goes on", func() bool { return p.all(func(s *stroller) bool { return s.moved.Load().term > term }) })
	for _, s := range p.strollers {
		longest = max(longest, s.moved.Load().at.Sub(began))
	}
	return longest, err
}
