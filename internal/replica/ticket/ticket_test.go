package ticket_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/ticket"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestATicketHoldsOnlyAsItWasIssued(t *testing.T) {
	key, now := []byte("key"), time.Unix(1000, 0)
	issue := func() *pb.CLCL_HOSTED_TICKET_NOT {
		return ticket.Seal(&pb.CLCL_HOSTED_TICKET_NOT{Room: "a", Term: 1, Player: 2, View: 3}, key, now)
	}
	if !ticket.Valid(issue(), key, now.Add(10*time.Second)) || ticket.Valid(issue(), key, now.Add(11*time.Second)) || ticket.Valid(issue(), []byte("other"), now) {
		t.Error("a ticket must hold for 10 s, under its own key")
	}
	all := []*pb.CLCL_HOSTED_TICKET_NOT{issue(), issue(), issue(), issue(), issue()}
	all[0].Room, all[1].Term, all[2].Player, all[3].View, all[4].ExpiresMs = "b", 2, 3, 4, 1<<40
	for _, changed := range all {
		if ticket.Valid(changed, key, now) {
			t.Errorf("%v holds", changed)
		}
	}
}
