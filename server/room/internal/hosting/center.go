package hosting

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	// hostsTime is how long the center believes a shard's report of its volunteers and hosts.
	hostsTime = 3 * time.Second
	// worstLink is the cost of a link beyond which the server is the better host.
	worstLink = 400 * time.Millisecond
	// Two penalties are added to the cost of a volunteer's link. crowdedCost is divided by the number of further
	// maps that it can take. newcomerCost shrinks with its uptime, and is halved after newcomerTime.
	crowdedCost, newcomerCost = 40 * time.Millisecond, 40 * time.Millisecond
	newcomerTime              = time.Minute
)

// RegisterCenter has a center pick hosts for maps, from what each shard last reported. It
// stores nothing, and only advises: a room's home appoints its host.
func RegisterCenter(r *user.Registry) {
	shards := reports.NewTable[*clusterpb.GSCS_HOSTS_REQ](r, hostsTime)
	user.Serve(r, func(_ *user.Turn, req *clusterpb.GSCS_HOSTS_REQ) (*clusterpb.CSGS_HOSTS_ACK, error) {
		ack := req.NewAck()
		if shards.Put(req.Stamp, req) && len(req.Wishes) > 0 {
			ack.Picks = pickHosts(req, shards)
		}
		return ack, nil
	})
}

// pickHosts finds a volunteer for each of a report's wishes that it can. It adds them to
// the report's hosts, so that they count as busy when other shards ask.
func pickHosts(req *clusterpb.GSCS_HOSTS_REQ, shards *reports.Table[*clusterpb.GSCS_HOSTS_REQ]) (picks []*clusterpb.CSGS_HOSTS_ACK_Pick) {
	var all []*clusterpb.Volunteer
	load := map[int64]int{}
	for report := range shards.All {
		all = append(all, report.Volunteers...)
		for _, player := range report.Hosts {
			load[player]++
		}
	}
	for _, wish := range req.Wishes {
		v := bestVolunteer(all, req.Atlas, wish.Avoid, load)
		if v == nil && len(wish.Avoid) == 0 {
			break // nor is there one for the rest
		}
		if v != nil {
			load[v.Player]++
			req.Hosts = append(req.Hosts, v.Player)
			picks = append(picks, &clusterpb.CSGS_HOSTS_ACK_Pick{Room: wish.Room, Volunteer: v})
		}
	}
	return picks
}

func bestVolunteer(all []*clusterpb.Volunteer, atlas uint64, avoid []int64, load map[int64]int) (best *clusterpb.Volunteer) {
	var least time.Duration
	for _, v := range all {
		link, free := time.Duration(v.CostNs), int(v.Capacity)-load[v.Player]
		if v.Atlas != atlas || free < 1 || link > worstLink || slices.Contains(avoid, v.Player) {
			continue
		}
		cost := link + crowdedCost/time.Duration(free) + time.Duration(float64(newcomerCost)/(1+float64(v.UptimeNs)/float64(newcomerTime)))
		if best == nil || cost < least {
			best, least = v, cost
		}
	}
	return best
}
