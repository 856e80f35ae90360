package center

import (
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	// worstLink is the cost beyond which the server is the better host.
	worstLink = 400 * time.Millisecond
	// These weigh capacity and uptime against a link's cost: what is added for a volunteer's
	// last free place, and for one that has only just come. The latter halves after settleTime.
	crowdedCost, newcomerCost = 40 * time.Millisecond, 40 * time.Millisecond
	settleTime                = time.Minute
)

// volunteers picks hosts for maps, from what each shard last reported. It only advises:
// a room's home appoints its host. Nothing is stored.
type volunteers map[string]hostsReport

type hostsReport struct {
	*clusterpb.GSCS_HOSTS_REQ
	at time.Time
}

func registerVolunteers(r *user.Registry) { user.Serve(r, volunteers{}.reported) }

func (all volunteers) reported(t *user.Turn, req *clusterpb.GSCS_HOSTS_REQ) (*clusterpb.CSGS_HOSTS_ACK, error) {
	all[req.Shard] = hostsReport{req, t.Now()}
	maps.DeleteFunc(all, func(_ string, r hostsReport) bool { return t.Now().Sub(r.at) > listingTime })
	ack := req.NewAck()
	if len(req.Wishes) == 0 {
		return ack, nil
	}
	load := map[int64]int{}
	for _, r := range all {
		for _, player := range r.Hosts {
			load[player]++
		}
	}
	for _, wish := range req.Wishes {
		v := all.best(req.Atlas, wish.Avoid, load)
		if v == nil && len(wish.Avoid) == 0 {
			break // nor is there one for the rest
		}
		if v != nil {
			load[v.Player]++
			req.Hosts = append(req.Hosts, v.Player)
			ack.Picks = append(ack.Picks, &clusterpb.CSGS_HOSTS_ACK_Pick{Room: wish.Room, Volunteer: v})
		}
	}
	return ack, nil
}

func (all volunteers) best(atlas uint64, avoid []int64, load map[int64]int) (best *clusterpb.Volunteer) {
	var least time.Duration
	for _, r := range all {
		for _, v := range r.Volunteers {
			link, free := time.Duration(v.CostNs), int(v.Capacity)-load[v.Player]
			if v.Atlas != atlas || free < 1 || link > worstLink || slices.Contains(avoid, v.Player) {
				continue
			}
			cost := link + crowdedCost/time.Duration(free) + time.Duration(float64(newcomerCost)/(1+float64(v.UptimeNs)/float64(settleTime)))
			if best == nil || cost < least {
				best, least = v, cost
			}
		}
	}
	return best
}
