package promises

import (
	"fmt"
	"testing"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestALeaderWhoHasJustLoggedInOutlastsAShortGrace(t *testing.T) {
	s, member := local(t, "party.leader_grace=10ms")
	// The rounds begin at different times between two of the server's reports of who is online.
	for round := range 4 {
		s.Advance(3300 * time.Millisecond)
		leader := s.Login(fmt.Sprint("Leader", round))
		ct.Call(leader, &pb.CLGS_PARTY_INVITE_REQ{Name: member.Name})
		ct.Call(member, &pb.CLGS_PARTY_JOIN_REQ{PartyId: ct.Push[pb.GSCL_PARTY_INVITE_NOT](member).PartyId})
		s.Advance(5 * time.Second)
		ct.Call(leader, &pb.CLGS_PARTY_KICK_REQ{Name: member.Name}) // Only the party's leader may do this.
	}
}
