package world

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	// viewersPerLook is how many snapshots are made between two looks at the time. A zone with no more viewers than this is never slowed.
	viewersPerLook = 32
	// tendPause is the period of the work that need not be done in every tick.
	tendPause = 250 * time.Millisecond
)

// tickLogic starts the ticks of the zones that this shard runs.
func (w *World) tickLogic(t *user.Turn) error {
	for _, a := range w.areas {
		if a.main != nil {
			a.main.startIfAssigned(t)
		}
	}
	for _, z := range w.opened {
		z.startTick(t)
	}
	return nil
}

// tick tells clients and other servers what has changed. It never waits, and no
// game code runs within it, so each zone's snapshots are of one instant.
func (w *World) tick(t *user.Turn) error {
	timer := prometheus.NewTimer(w.metrics.tickSeconds)
	defer timer.ObserveDuration()
	began := w.shard.Stopwatch()
	late := max(began-w.tickedAt-w.tickTime(), 0)
	w.watched, w.tickedAt = w.watched[:0], began
	for _, z := range w.opened {
		z.dropSilent()
		if len(z.travellers) > viewersPerLook {
			z.sortViewers()
			w.watched = append(w.watched, z)
		} else {
			z.sendSnapshots(0)
		}
	}
	// The large zones share half a tick, or down to a sixteenth while this loop or a network loop is behind.
	// Each gets an equal part of what the smaller ones have left.
	slices.SortFunc(w.watched, func(a, b *Zone) int { return len(a.travellers) - len(b.travellers) })
	end := w.shard.Stopwatch() + max(w.tickTime()/2-late-w.shard.NetworkLag(), w.tickTime()/16)
	for i, z := range w.watched {
		now := w.shard.Stopwatch()
		z.sendSnapshots(now + (end-now)/time.Duration(len(w.watched)-i))
	}
	entities, avatars := 0, 0
	for _, z := range w.opened {
		z.sync(t)
		z.forgetEvents()
		z.scene.Advance()
		entities, avatars = entities+z.scene.Len(), avatars+len(z.travellers)
	}
	w.metrics.entities.Add(float64(entities - w.counted.entities))
	w.metrics.avatars.Add(float64(avatars - w.counted.avatars))
	w.counted.entities, w.counted.avatars = entities, avatars
	return nil
}

// sendSnapshots serves the zone's viewers in turn, until all have had a snapshot or the stopwatch has reached
// the deadline. The next tick goes on with the rest, so a zone that is too crowded sends fewer snapshots to each.
func (z *Zone) sendSnapshots(deadline time.Duration) {
	for served := range z.travellers {
		if served > 0 && served%viewersPerLook == 0 && z.world.shard.Stopwatch() > deadline {
			z.world.metrics.skippedSnapshots.Add(float64(len(z.travellers) - served))
			return
		}
		z.nextViewer = (z.nextViewer + 1) % len(z.travellers)
		scene.Prefetch(z.viewerAfter(1), z.viewerAfter(2))
		z.travellers[z.nextViewer].sendSnapshot()
	}
}

// viewerAfter returns the viewer whose turn comes so many places after the present one's.
func (z *Zone) viewerAfter(places int) *scene.Viewer {
	return &z.travellers[(z.nextViewer+places)%len(z.travellers)].Viewer
}

// sortViewers puts the viewers in the order of their places from time to time. Neighbours see the same entities, so serving them together is quicker.
func (z *Zone) sortViewers() {
	source := z.scene.Source()
	if source.Tick()%snapshot.SortTicks != 1 {
		return
	}
	slices.SortFunc(z.travellers, func(a, b *traveller) int { return source.ComparePlaces(a.avatar.body.State(), b.avatar.body.State()) })
	for seat, tr := range z.travellers {
		tr.avatar.seat = seat
	}
}

// tend does each zone's housekeeping.
func (w *World) tend(t *user.Turn) error {
	if w.shard.Cluster.Self().State == user.Active {
		w.drainingSince, w.lostZones = time.Time{}, 0
	} else if w.drainingSince.IsZero() {
		w.drainingSince = t.Now()
	}
	for _, z := range w.opened {
		z.tendAuthority(t)
		z.tendCopy(t)
		for _, tr := range z.travellers {
			tr.tend(t)
		}
	}
	w.opened = slices.DeleteFunc(w.opened, func(z *Zone) bool { return z.closeIfIdle(t) })
	maps.DeleteFunc(w.ended, func(_ string, e ending) bool { return t.Now().Sub(e.at) > rememberTime })
	return nil
}
