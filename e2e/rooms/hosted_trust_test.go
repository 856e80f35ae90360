package rooms

import (
	"crypto/tls"
	"io"
	"math"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/client/hosted"
	"github.com/lamina-mmo/lamina/game/isles"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestHostsAndGuestsThatBreakTheRules(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	// Volunteers are the whole cluster's, so these take turns.
	t.Run("a host that lies", func(t *testing.T) { lyingHost(t, c) })
	t.Run("tickets", func(t *testing.T) { tickets(t, c) })
	t.Run("direct play passes the server by", func(t *testing.T) { directBytes(t, c.Servers[0]) })
}

// enterRaw joins a room in raw frames, or with "" opens an isle, and enters its map.
func enterRaw(p *ct.Player, id string) *pb.GSCL_HOSTED_ENTER_ACK {
	if id == "" {
		ct.Call(p, &pb.CLGS_ROOM_CREATE_REQ{Kind: "isle"})
	} else {
		ct.Call(p, &pb.CLGS_ROOM_JOIN_REQ{Room: id})
	}
	return ct.Call(p, &pb.CLGS_HOSTED_ENTER_REQ{Direct: true})
}

func lyingHost(t *testing.T, c *ct.Cluster) {
	ann, eve, liar := c.Servers[0].Login(t, "Ann"), c.Servers[0].Login(t, "Eve"), c.Servers[1].Login(t, "Liar")
	ct.Refused(ann, "NOT_ON_MAP", &pb.CLGS_HOSTED_GATE_REQ{Gate: "reef"})
	ct.Refused(liar, packets.VersionMismatch, &pb.CLGS_VOLUNTEER_REQ{Atlas: 1, Capacity: 1})
	ct.Refused(liar, packets.BadRequest, &pb.CLGS_VOLUNTEER_REQ{Atlas: (*mapactor.Atlas)(isles.Atlas()).Digest(), Capacity: 9})
	id := enterRaw(ann, "").Room
	defer ct.Call(ann, &pb.CLGS_ROOM_LEAVE_REQ{})
	ct.Refused(eve, "NOT_HOST", &pb.CLGS_HOST_TAKE_REQ{Room: id})

	ct.Call(liar, &pb.CLGS_VOLUNTEER_REQ{Atlas: (*mapactor.Atlas)(isles.Atlas()).Digest(), Capacity: 1})
	defer ct.Call(liar, &pb.CLGS_VOLUNTEER_REQ{})
	liar.Send(&pb.CLGS_VOLUNTEER_PROBE_NOT{Nonce: ct.Push[pb.GSCL_VOLUNTEER_PROBE_NOT](liar).Nonce})
	taken := ct.Call(liar, &pb.CLGS_HOST_TAKE_REQ{Room: ct.Push[pb.GSCL_HOST_OFFER_NOT](liar).Room})
	term, sown := taken.Roster.Term, new(pb.MapCheckpoint)
	must(t, sown.UnmarshalVT(taken.Checkpoint))
	// The last entity is a pearl of the term before. Random serials fail this once in 2^25 runs.
	earlier, own := sown.Entities[len(sown.Entities)-1].Serial, taken.Roster.Serial
	want(t, "one term's ids are far from the next's", min(earlier, own, max(earlier, own)-min(earlier, own)) > 1<<34, true)
	beat := func() { liar.Send(&pb.CLGS_HOST_BEAT_NOT{Room: id, Term: term}) }

	eve.Send(&pb.CLCL_HOSTED_UP_NOT{Room: id, Term: term, Player: ann.ID, Command: []byte("a stranger's")})
	ct.Refused(eve, "NOT_IN_ROOM", &pb.CLGS_HOSTED_ENTER_REQ{})
	ann.Send(&pb.CLCL_HOSTED_UP_NOT{Term: term, Player: eve.ID, Command: []byte("Ann's")})
	up := ct.Push[pb.CLCL_HOSTED_UP_NOT](liar)
	want(t, "the first command relayed", string(up.Command), "Ann's")
	want(t, "its sender", up.Player, ann.ID)

	beat()
	down := func(seq uint32) *pb.CLCL_HOSTED_DOWN_NOT {
		return &pb.CLCL_HOSTED_DOWN_NOT{Room: id, Term: term, Parcels: []*pb.CLCL_HOSTED_DOWN_NOT_Parcel{{Player: ann.ID, Snapshot: &pb.GSCL_SNAPSHOT_NOT{Seq: seq}}}}
	}
	claim := func(player int64, key uint64, amount int64) *pb.CLGS_HOST_CLAIM_REQ {
		return &pb.CLGS_HOST_CLAIM_REQ{Room: id, Term: term, Player: player, Key: key, Reward: isles.Pearl, Amount: amount}
	}
	eve.Send(down(1))
	ct.Refused(eve, "NOT_HOST", claim(ann.ID, 1, 1))
	liar.Send(down(2))
	want(t, "the first snapshot relayed", ct.Push[pb.CLCL_HOSTED_DOWN_NOT](ann).Parcels[0].Snapshot.Seq, 2)

	// An oversized parcel goes alone, and the next loses the fields that the server does not know.
	mixed, odd := down(3), down(4).Parcels[0]
	mixed.Parcels[0].Snapshot.Records, odd.Start = make([]byte, 2048), &pb.GSCL_ZONE_NOT{View: 1}
	clean := (&pb.CLCL_HOSTED_DOWN_NOT_Parcel{Start: odd.Start, Snapshot: odd.Snapshot}).SizeVT()
	for _, part := range []interface{ UnmarshalVT([]byte) error }{odd, odd.Start, odd.Snapshot} {
		must(t, part.UnmarshalVT([]byte{0xa3, 0x06, 0x9c, 0x06}))
	}
	mixed.Parcels = append(mixed.Parcels, odd)
	liar.Send(mixed)
	got := ct.Push[pb.CLCL_HOSTED_DOWN_NOT](ann).Parcels[0]
	want(t, "the snapshot after an oversized one", got.Snapshot.Seq, 4)
	want(t, "its bytes", got.SizeVT(), clean)

	const paid = "SELECT count(*) FROM game.ledger WHERE reason = 'pearl' AND to_id = $1"
	ct.Refused(liar, packets.NotFound, claim(liar.ID, 1, 1))
	ct.Call(liar, claim(ann.ID, 1, 1000))
	for range 20 { // repeats are not even counted against the rate
		ct.Call(liar, claim(ann.ID, 2, 1))
	}
	key, limited := uint64(2), false
	ct.Eventually(t, "the ration to be used up", func() bool {
		for range 25 {
			beat()
			key++
			_, err := ct.Try(liar, claim(ann.ID, key, 1))
			limited = limited || packets.CodeOf(err) == packets.RateLimited
		}
		return limited && c.Int(t, paid, ann.ID) >= 12
	})

	bad, err := (&pb.MapCheckpoint{Entities: []*pb.MapEntity{{Class: 7}}}).MarshalVT()
	must(t, err)
	liar.Send(&pb.CLGS_HOST_BEAT_NOT{Room: id, Term: term, Roster: math.MaxUint32, Saves: true, Checkpoint: bad})
	want(t, "its lease is over", ct.Push[pb.GSCL_HOST_LEASE_NOT](liar).Over, true)
	want(t, "hosts found faulty", c.Servers[0].Metric(`lamina_hosted_changes_total{cause="faulty"}`), 1)
	ct.Refused(liar, "NOT_HOST", claim(ann.ID, key+1, 1))
	want(t, "the next host", ct.Call(ann, &pb.CLGS_HOSTED_ENTER_REQ{}).Host, 0)
	want(t, "pearls paid", c.Int(t, paid, ann.ID), 12)
	// With the rest of the room's ration paid to others, a player who has had none gets none.
	c.Int(t, "WITH paid AS (INSERT INTO game.paid_pearls SELECT n, -n, $1 FROM generate_series(1, 14) n) SELECT 0", id)
	conn := c.DB(t)
	defer func() { _ = conn.Close(t.Context()) }()
	_, err = conn.Exec(t.Context(), "SELECT game.pay_pearl($1, $2, 0)", eve.ID, id)
	want(t, "the room's ration is used up", err != nil && strings.Contains(err.Error(), "pearls of one map"), true)
	want(t, "faults in the economy", c.Int(t, "SELECT count(*) FROM game.audit()"), 0)
}

func tickets(t *testing.T, c *ct.Cluster) {
	host, _, hostID := volunteer(t, c.Servers[1], "Host", hosted.HostOptions{Direct: true})
	defer func() { must(t, host.Stop(t.Context())) }()
	bob := land(t, c.Servers[0], "Bob", "", hosted.Options{})
	defer func() { must(t, bob.Exit(t.Context())) }()
	bob.under(t, hostID)
	cat := c.Servers[0].Login(t, "Cat")
	entry := enterRaw(cat, bob.Room().ID())
	defer ct.Call(cat, &pb.CLGS_ROOM_LEAVE_REQ{})
	want(t, "the address for a guest that has not agreed", ct.Call(cat, &pb.CLGS_HOSTED_ENTER_REQ{}).Address, "")

	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // the test's own host
	admitted := func(first packets.Packet) bool {
		conn, err := dialer.DialContext(t.Context(), "tcp", entry.Address)
		must(t, err)
		defer func() { _ = conn.Close() }()
		_, err = conn.Write(packets.AppendFrame(nil, first, 0))
		must(t, err)
		_, err = io.ReadFull(conn, make([]byte, packets.HeaderSize))
		return err == nil
	}
	good := entry.Ticket
	forged := &pb.CLCL_HOSTED_TICKET_NOT{Room: good.Room, Term: good.Term, Player: bob.id, View: good.View, ExpiresMs: good.ExpiresMs, Seal: good.Seal}
	want(t, "no ticket", admitted(&pb.CLCL_HOSTED_UP_NOT{Player: bob.id}), false)
	want(t, "another player's name on a ticket", admitted(forged), false)
	want(t, "a good ticket", admitted(good), true)
	want(t, "the same again", admitted(good), false)

	// Each of the first 64 could wait for its ticket, and there is no room for the next.
	for range 64 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", entry.Address)
		must(t, err)
		defer func() { _ = conn.Close() }()
	}
	_, err := dialer.DialContext(t.Context(), "tcp", entry.Address)
	want(t, "one stranger too many is turned away", err != nil, true)
}

func directBytes(t *testing.T, server *ct.Member) {
	all := []islander{land(t, server, "Walker0", "", hosted.Options{Direct: true})}
	for _, name := range []string{"1", "2", "3", "4", "5", "6", "7"} {
		all = append(all, land(t, server, "Walker"+name, all[0].Room().ID(), hosted.Options{Direct: true}))
	}
	_, _, hostID := volunteer(t, server, "Supernode", hosted.HostOptions{Direct: true})
	for _, i := range all {
		i.under(t, hostID)
	}
	bytes := func() float64 {
		return server.Metric("lamina_network_received_bytes_total") + server.Metric("lamina_network_sent_bytes_total")
	}
	relayed, before, since := server.Metric("lamina_hosted_relayed_total"), bytes(), time.Now()
	pace := time.NewTicker(50 * time.Millisecond)
	defer pace.Stop()
	for tick := range 40 { // the time from one checkpoint to the next
		<-pace.C
		for n, i := range all {
			stepTo(i.View, 20+3*math.Cos(float64(tick)/12+float64(n)), 20+3*math.Sin(float64(tick)/12+float64(n)))
		}
	}
	each := (bytes() - before) / time.Since(since).Seconds() / float64(len(all))
	t.Logf("the server's bytes in a second for each guest: %.0f", each)
	// In a zone, a snapshot of eight moves and an input take over 80 bytes at each of 20 ticks.
	want(t, "that is under a tenth of a zone's", each < 80*20/10, true)
	want(t, "packets relayed", server.Metric("lamina_hosted_relayed_total"), relayed)
	x, y := all[7].Position()
	ct.Eventually(t, "the moves to have come through", func() bool { return all[0].sees(all[7].id, x, y) })
}
