package lockstep

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

// A Server is what the matches on all of a server's shards share.
type Server struct {
	frames, desyncs, donations, restarts *prometheus.CounterVec

	saves chan struct{}
}

// NewServer adds the metrics to r.
func NewServer(r prometheus.Registerer) *Server {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(r).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"kind"}, labels...))
	}
	return &Server{
		frames:    counter("lamina_lockstep_frames_total", "Frames sealed."),
		desyncs:   counter("lamina_lockstep_desyncs_total", "Members whose checksum differed from the majority's."),
		donations: counter("lamina_lockstep_snapshots_total", "Snapshots asked of donors, by outcome.", "outcome"),
		restarts:  counter("lamina_lockstep_restarts_total", "Matches begun anew, as no member had the state."),
		saves:     make(chan struct{}, mostSaves),
	}
}

// Register adds the packets of lockstep to one shard's lobby.
func Register(l *lobby.Lobby) {
	lobby.RouteRequest(l, nil, false, start)
	route[pb.CLGS_LOCKSTEP_INPUT_NOT](l)
	route[pb.CLGS_LOCKSTEP_WANT_NOT](l)
	route[pb.CLGS_LOCKSTEP_REFUSE_NOT](l)
	route[pb.CLGS_LOCKSTEP_CHUNK_NOT](l)
	lobby.Route(l, nil, reported)
}

func route[T any, P packets.Pointer[T]](l *lobby.Lobby) {
	lobby.Route(l, nil, func(t *user.Turn, r *lobby.Room, from *lobby.Peer, p P) {
		if own, ok := r.Play.(*room); ok && r.Member(from) != nil {
			own.in(t).Receive(t.Now(), from.Player, p)
		}
	})
}

func start(t *user.Turn, r *lobby.Room, from *lobby.Peer, req *pb.CLGS_LOCKSTEP_START_REQ) (*pb.GSCL_LOCKSTEP_START_ACK, error) {
	own, ok := r.Play.(*room)
	switch member := r.Member(from); {
	case !ok:
		return nil, packets.Errorf(packets.BadRequest, "this room holds no lockstep match")
	case member == nil:
		return nil, packets.Errorf("NOT_IN_ROOM", "join the room again")
	default:
		return own.in(t).Start(t.Now(), member.Player, member.Spectator, req), nil
	}
}

// A Kind is what a game has declared.
type Kind struct {
	Rules    Rules
	OnDesync func(t *user.Turn, room string, d Desync)
	Save     func(room string, file []byte) error
	server   *Server
}

// NewKind returns a kind whose counters show from the start, so that a query sees their first increase.
func (s *Server) NewKind(rules Rules) *Kind {
	for _, counter := range []*prometheus.CounterVec{s.frames, s.desyncs, s.restarts} {
		counter.WithLabelValues(rules.Kind)
	}
	for _, outcome := range []Outcome{Given, Gone, Stalled, TooLarge, Refused} {
		s.donations.WithLabelValues(rules.Kind, string(outcome))
	}
	return &Kind{Rules: rules, server: s}
}

// Open returns the play of a new room.
func (k *Kind) Open(t *user.Turn, in *lobby.Room) lobby.Play {
	r := &room{kind: k, lobby: in, members: map[int64]*lobby.Member{}, frames: k.server.frames.WithLabelValues(k.Rules.Kind)}
	r.poll = poll{reports: map[int64]string{}, doubted: map[int64]bool{}}
	r.match = New(k.Rules, t.Rand().Uint64(), r)
	return r
}

// A room ties a match to the lobby: it is the lobby's Play, and the match's Room.
type room struct {
	kind    *Kind
	lobby   *lobby.Room
	members map[int64]*lobby.Member
	match   *Match
	poll    poll
	frames  prometheus.Counter
	turn    *user.Turn // the one that has called the match
}

func (r *room) in(t *user.Turn) *Match {
	r.turn = t
	return r.match
}

func (r *room) Joined(_ *user.Turn, m *lobby.Member, _ bool, _ []byte) { r.members[m.Player] = m }

func (r *room) Left(t *user.Turn, m *lobby.Member) {
	r.in(t).Leave(m.Player)
	delete(r.members, m.Player)
	// A seated player's report outlasts it, so that a winner may leave at once. In an open room, one
	// person could pile up reports by coming and going with many accounts.
	if !r.lobby.Seated() {
		delete(r.poll.reports, m.Player)
	}
}

func (r *room) Tick(t *user.Turn) {
	before := r.match.log.sealed
	r.in(t).Tick(t.Now())
	r.frames.Add(max(0, float64(r.match.log.sealed)-float64(before)))
	r.settle(t)
}

func (r *room) Closed(t *user.Turn) {
	r.in(t).End()
	r.settle(t) // The reports of those who have left may be a majority now.
}

func (r *room) Send(player int64, p packets.Packet) { r.lobby.Stream(r.turn, p, r.members[player]) }

func (r *room) Cost(player int64) time.Duration { return r.members[player].Link.Cost() }

func (r *room) Seated() bool { return r.lobby.Seated() }

func (r *room) Desynced(d Desync) {
	r.kind.server.desyncs.WithLabelValues(r.kind.Rules.Kind).Inc()
	r.turn.Log().Warn().Str("room", r.lobby.ID).Int64("member", d.Player).Uint32("frame", d.Frame).
		Uint32("checksum", d.Checksum).Uint32("agreed", d.Agreed).Msg("a member of a match is out of sync")
	if r.kind.OnDesync != nil {
		r.kind.OnDesync(r.turn, r.lobby.ID, d)
	}
}

func (r *room) Donated(donor int64, outcome Outcome) {
	r.kind.server.donations.WithLabelValues(r.kind.Rules.Kind, string(outcome)).Inc()
	if outcome == TooLarge || outcome == Refused {
		r.turn.Log().Warn().Str("room", r.lobby.ID).Int64("member", donor).Str("outcome", string(outcome)).Msg("a donor's snapshot was of no use")
	}
}

func (r *room) Lost() {
	clear(r.poll.reports)
	for player := range r.members {
		delete(r.poll.doubted, player) // It computes the new match from the seed.
	}
	r.kind.server.restarts.WithLabelValues(r.kind.Rules.Kind).Inc()
	r.turn.Log().Info().Str("room", r.lobby.ID).Msg("no member has the state of a match, so it begins anew")
}

func (r *room) Stranded(player int64) {
	r.lobby.Expel(r.turn, r.members[player], packets.Errorf("NO_SNAPSHOT", "no member has given the match's state in %v", giveUpTime))
}
