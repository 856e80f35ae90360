package loadtest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	invitePush = "party_invite_push"
	rosterPush = "party_roster_push"

	noParty = "no party"
)

// The steps that a pair repeats. Host and guest act by turns.
const (
	hostInvites = iota
	guestJoins
	hostLeaves
	guestLeaves
	partySteps
)

// A pair is two robots that form a party and dissolve it, again and again.
type pair struct {
	mu          sync.Mutex
	host, guest *Robot
	step        int
	busy        bool  // the step is unanswered, or it failed and the pair has stopped
	partyID     int64 // from the invitation; 0 until that arrives
}

func newPair(a, b *Robot) *pair {
	p := &pair{host: a, guest: b}
	for _, r := range []*Robot{a, b} {
		client.On(r.Client, func(push *pb.GSCL_PARTY_INVITE_NOT) { p.invited(r, push) })
		client.On(r.Client, func(push *pb.GSCL_PARTY_NOT) {
			r.roster.Store(push)
			// A roster is a state and not an event, so a server may repeat it.
			stranger := slices.ContainsFunc(push.Members, func(name string) bool { return name != a.Name && name != b.Name })
			if content := describeRoster(push); !r.Arrived(rosterPush, content) && stranger {
				r.Unexpected(rosterPush, content)
			}
		})
	}
	return p
}

func describeRoster(push *pb.GSCL_PARTY_NOT) string {
	if push.GetPartyId() == 0 {
		return noParty
	}
	return roster(push.PartyId, push.Leader, push.Members...)
}

func roster(id int64, leader string, members ...string) string {
	return fmt.Sprintf("party %d of %s, led by %s", id, strings.Join(members, " and "), leader)
}

func (p *pair) invited(r *Robot, push *pb.GSCL_PARTY_INVITE_NOT) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Arrived(invitePush, push.From) {
		p.partyID = push.PartyId
	} else {
		r.Unexpected(invitePush, "an invitation from "+push.From)
	}
}

// act takes the pair's next step, and reports false if r cannot take it now.
func (p *pair) act(r *Robot, due time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy {
		return false
	}
	if p.step == hostInvites && r == p.guest {
		p.host, p.guest = p.guest, p.host
	}
	host, guest := p.host, p.guest
	switch {
	case p.step == hostInvites:
		p.partyID = 0
		takeStep(p, r, "party_invite", due, &pb.CLGS_PARTY_INVITE_REQ{Name: guest.Name},
			effect{guest, invitePush, host.Name})
	case p.step == guestJoins && r == guest && p.partyID != 0:
		both := roster(p.partyID, host.Name, host.Name, guest.Name)
		takeStep(p, r, "party_join", due, &pb.CLGS_PARTY_JOIN_REQ{PartyId: p.partyID},
			effect{host, rosterPush, both}, effect{guest, rosterPush, both})
	case p.step == hostLeaves && r == host:
		takeStep(p, r, "party_leave", due, &pb.CLGS_PARTY_LEAVE_REQ{},
			effect{host, rosterPush, noParty}, effect{guest, rosterPush, roster(p.partyID, guest.Name, guest.Name)})
	case p.step == guestLeaves && r == guest:
		takeStep(p, r, "party_leave", due, &pb.CLGS_PARTY_LEAVE_REQ{},
			effect{guest, rosterPush, noParty})
	default:
		return false
	}
	return true
}

// An effect is a push that a step must cause.
type effect struct {
	to                 *Robot
	operation, content string
}

// takeStep is called with p.mu held.
func takeStep[A packets.Packet](p *pair, r *Robot, operation string, due time.Time, req packets.Request[A], effects ...effect) {
	p.busy = true
	for _, e := range effects {
		e.to.Expect(e.operation, e.content, due)
	}
	Request(r, operation, due, req, func(_ A, err error) error {
		if err != nil {
			for _, e := range effects {
				e.to.release(e.operation, e.content, err)
			}
			return nil
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.busy, p.step = false, (p.step+1)%partySteps
		return nil
	})
}
