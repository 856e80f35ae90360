// Package hosting is the server's part in hosted maps: it finds each a host, keeps its
// roster and last checkpoint, relays, and runs the map itself while nobody else does.
//
// Each Hosting, with its maps, belongs to the loop of its shard, and the table of volunteers
// on a center belongs to that center's loop. Only the Metrics are shared between shards.
package hosting

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
)

var (
	errNotOnMap = packets.Errorf("NOT_ON_MAP", "join a hosted room and enter its map first")
	errNotHost  = packets.Errorf("NOT_HOST", "the map is not yours to host")
)

// Hosting is the feature on one shard: the maps that live there, and its players who volunteer.
type Hosting struct {
	lobby   *lobby.Lobby
	metrics *Metrics
	digest  uint64

	maps       map[string]*play // by room
	volunteers map[int64]*volunteer
	reports    reports.Sender
}

// Register declares a kind of room for each of an atlas's maps.
func Register(l *lobby.Lobby, metrics *Metrics, atlas *mapactor.Atlas, reward func(*user.Turn, Claim) error) {
	if err := atlas.Check(); err != nil {
		panic("room: " + err.Error())
	}
	h := &Hosting{
		lobby: l, metrics: metrics, digest: atlas.Digest(),
		maps: map[string]*play{}, volunteers: map[int64]*volunteer{},
	}
	for _, k := range atlas.Kinds() {
		l.Declare(lobby.Kind{
			Name: k.Name, Mode: pb.RoomMode_ROOM_MODE_HOSTED, Capacity: k.Capacity, Tick: mapactor.TickTime,
			Open: func(t *user.Turn, r *lobby.Room) lobby.Play { return h.open(t, r, k) },
		})
	}
	r := builtin.Registry(l.Shard)
	feature := user.NewFeature[struct{}](r, nil)
	feature.OnLeave(h.withdraw)
	user.HandleFunc(r, h.volunteer)
	user.ReceiveNow(feature, h.echoed)
	user.HandleFunc(r, h.passGate)
	registerRewards(r, reward)
	lobby.Serve(l, true, request((*play).depart))
	r.Every(mapactor.TickTime, h.recruit)

	lobby.RouteRequest(l, nil, false, request((*play).enter))
	lobby.RouteRequest(l, (*pb.CLGS_HOST_TAKE_REQ).GetRoom, false, request((*play).take))
	lobby.RouteRequest(l, (*pb.CLGS_HOST_CLAIM_REQ).GetRoom, true, request((*play).claimed))
	lobby.Route(l, (*pb.CLGS_HOST_BEAT_NOT).GetRoom, oneWay((*play).beat))
	lobby.Route(l, nil, oneWay((*play).up))
	lobby.Route(l, (*pb.CLCL_HOSTED_DOWN_NOT).GetRoom, oneWay((*play).down))
}

// request and oneWay pass over rooms of other modes.
func request[Req, Ack any](fn func(*play, *user.Turn, *lobby.Peer, Req) (Ack, error)) func(*user.Turn, *lobby.Room, *lobby.Peer, Req) (Ack, error) {
	return func(t *user.Turn, r *lobby.Room, from *lobby.Peer, req Req) (none Ack, _ error) {
		if p, hosted := r.Play.(*play); hosted {
			return fn(p, t, from, req)
		}
		return none, errNotOnMap
	}
}

func oneWay[P any](fn func(*play, *user.Turn, *lobby.Peer, P)) func(*user.Turn, *lobby.Room, *lobby.Peer, P) {
	return func(t *user.Turn, r *lobby.Room, from *lobby.Peer, packet P) {
		if p, hosted := r.Play.(*play); hosted {
			fn(p, t, from, packet)
		}
	}
}

// Metrics are those of all a server's shards.
type Metrics struct {
	changes *prometheus.CounterVec
	relayed prometheus.Counter
	refused prometheus.Counter
}

// NewMetrics adds the metrics to r.
func NewMetrics(r prometheus.Registerer) *Metrics {
	with := promauto.With(r)
	m := &Metrics{
		changes: with.NewCounterVec(prometheus.CounterOpts{Name: "lamina_hosted_changes_total", Help: "Changes of a map's host."}, []string{"cause"}),
		relayed: with.NewCounter(prometheus.CounterOpts{Name: "lamina_hosted_relayed_total", Help: "Packets relayed between hosts and guests."}),
		refused: with.NewCounter(prometheus.CounterOpts{Name: "lamina_hosted_refused_total", Help: "Hosts' packets and claims that were not theirs to send."}),
	}
	// A series that first appears at 1 hides that increase from a query.
	for _, cause := range []string{"taken", "left", "silent", "faulty"} {
		m.changes.WithLabelValues(cause)
	}
	return m
}
