package hosting

import (
	"crypto/rand"
	"encoding/binary"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

const (
	// silenceTime is how long a host may send no beat, and behindTime no checkpoint, or no confirmation of the roster.
	silenceTime = 1500 * time.Millisecond
	behindTime  = 5 * time.Second
	rosterPause = 250 * time.Millisecond
	// avoidTime is how long a map is not offered again to a host that has lost it.
	avoidTime = time.Minute
)

// A host is a client that runs a map.
type host struct {
	*clusterpb.Volunteer
	peer *lobby.Peer
	key  []byte // of this term's tickets

	roster, sent uint32 // the versions that it has, and that it was last sent
	sentAt       time.Time
	// Counted in our ticks, so that our own stall replaces nobody.
	silence, unsaved, unseated time.Duration
}

// player returns the host's id, or 0 for the server.
func (h *host) player() int64 {
	if h == nil {
		return 0
	}
	return h.Player
}

func (p *play) isHost(from *lobby.Peer, term uint32) bool {
	return p.host != nil && term == p.term && from.Player == p.host.Player && from.Epoch >= p.host.peer.Epoch
}

// runHere has the server host, from the last checkpoint.
func (p *play) runHere(t *user.Turn) {
	p.host = nil
	p.savedOrDismissed.Raise()
	p.nextTerm(t)
	var err error
	if p.driver, err = p.kind.Run(p.checkpoint, p.roster(), t.Rand().Uint64()); err != nil {
		t.Log().Warn().Err(err).Str("room", p.room.ID).Msg("the map starts afresh")
		if p.driver, err = p.kind.Run(mapactor.Checkpoint{}, p.roster(), t.Rand().Uint64()); err != nil {
			panic(err)
		}
	}
}

func (p *play) nextTerm(t *user.Turn) {
	p.term++
	// Ids are the keys of claims. A host that could foresee a later term's could use them up.
	var random [8]byte
	_, _ = rand.Read(random[:]) // it cannot fail
	p.serial = binary.BigEndian.Uint64(random[:]) >> 3
	p.offer, p.reports.Changed = nil, true
	for _, m := range p.room.Members() {
		user.Notify(t, user.Player(m.Player), &pb.GSCL_HOSTED_TERM_NOT{Room: p.room.ID, Term: p.term})
	}
}

// take gives the map, as it is at this instant, to the volunteer that it was offered to.
func (p *play) take(t *user.Turn, from *lobby.Peer, _ *pb.CLGS_HOST_TAKE_REQ) (*pb.GSCL_HOST_TAKE_ACK, error) {
	if p.host != nil || p.offer.GetPlayer() != from.Player {
		return nil, errNotHost
	}
	data := p.driver.Checkpoint().Bytes()
	checkpoint, err := p.kind.Parse(data)
	if err != nil {
		return nil, packets.Errorf(packets.Unavailable, "the map cannot leave the server: %v", err)
	}
	p.host = &host{Volunteer: p.offer, peer: from, key: []byte(rand.Text()), roster: p.version}
	p.driver, p.checkpoint, p.saved = nil, checkpoint, p.version
	p.nextTerm(t)
	p.metrics.changes.WithLabelValues("taken").Inc()
	return &pb.GSCL_HOST_TAKE_ACK{Kind: p.kind.Name, Roster: p.roster(), Checkpoint: data, Key: p.host.key, NowMs: t.Now().UnixMilli()}, nil
}

func (p *play) beat(t *user.Turn, from *lobby.Peer, beat *pb.CLGS_HOST_BEAT_NOT) {
	if !p.isHost(from, beat.Term) {
		p.metrics.refused.Inc()
		p.dismiss(t, from, beat.Term)
		return
	}
	h := p.host
	h.peer, h.silence = from, 0
	if beat.Roster > h.roster && beat.Roster <= p.version {
		h.roster, h.unseated = beat.Roster, 0
	}
	// An empty map has an empty checkpoint, which only Saves tells from none.
	if beat.Saves && beat.Roster >= p.saved {
		checkpoint, err := p.kind.Parse(beat.Checkpoint)
		if err != nil {
			t.Log().Warn().Err(err).Str("room", p.room.ID).Int64("host", h.Player).Msg("a host has lost its map")
			p.depose(t, "faulty")
			return
		}
		p.checkpoint, p.saved, h.unsaved = checkpoint, min(beat.Roster, p.version), 0
		p.savedOrDismissed.Raise()
		p.lobby.StreamTo(t, &pb.GSCL_HOST_LEASE_NOT{Room: p.room.ID, Term: p.term}, h.peer)
	}
	switch {
	case beat.Last && beat.Saves:
		p.depose(t, "left")
	case beat.Last: // its logic has panicked, or has not started
		p.depose(t, "faulty")
	}
}

func (p *play) watchHost(t *user.Turn) {
	h := p.host
	h.silence += mapactor.TickTime
	h.unsaved += mapactor.TickTime
	if h.roster != p.version {
		h.unseated += mapactor.TickTime
	}
	switch {
	case h.silence > silenceTime:
		p.depose(t, "silent")
	case max(h.unsaved, h.unseated) > behindTime:
		p.depose(t, "faulty")
	case h.roster != p.version && (h.sent != p.version || t.Now().Sub(h.sentAt) >= rosterPause):
		h.sent, h.sentAt = p.version, t.Now()
		p.lobby.StreamTo(t, p.roster(), h.peer)
	}
}

// depose ends a host's term. The server carries on, so nobody waits for a volunteer.
func (p *play) depose(t *user.Turn, cause string) {
	p.metrics.changes.WithLabelValues(cause).Inc()
	p.dismiss(t, p.host.peer, p.term)
	p.avoid[p.host.Player] = t.Now().Add(avoidTime)
	if cause == "left" {
		p.avoid[p.host.Player] = t.Now().Add(declineTime)
	}
	p.runHere(t)
}

func (p *play) dismiss(t *user.Turn, peer *lobby.Peer, term uint32) {
	p.lobby.StreamTo(t, &pb.GSCL_HOST_LEASE_NOT{Room: p.room.ID, Term: term, Over: true}, peer)
}
