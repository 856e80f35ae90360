package e2e

import (
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
)

func TestPanic(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"user.write_behind=1h"}})
	server := c.Servers[0]
	server.HandlersMayPanic = true
	ann, bob := server.Login(t, "Ann"), server.Login(t, "Bob")
	crash := new(crashReq)

	t.Log("it costs one request, and what the handler left in memory")
	move(ann, 1, 2)
	seq := ann.Send(heal(5), crash, heal(0))
	want(t, "the request that panics", outcome(ct.Answer(ann, seq-1, crash)), packets.Internal)
	want(t, "hp in memory", answer(t, ann, seq, heal(0)).Hp, 105)
	want(t, "the position, which was unsaved", position(ann), [2]int32{1, 2})
	want(t, "the log has the stack", strings.Contains(server.Log(), "(*vitals).crash"), true)
	reaches(t, bob, ann)

	t.Log("a step that is taken while the player is loaded again is kept")
	release := hold(t, c, `LOCK game.profiles`)
	ct.Refused(ann, packets.Internal, crash)
	waitForCall(t, c, "Lock")
	ann.Send(stepTo(3, 4))
	move(ann, 5, 6)
	release()
	want(t, "position", position(ann), [2]int32{5, 6})

	t.Log("a change of party that the load is the first to see is shown")
	formParty(ann, bob)
	c.Exec(t, `SELECT lamina.party_hand_over($1, $2)`, ann.ID, bob.ID)
	ct.Refused(ann, packets.Internal, crash)
	sees(ann, bob, ann, bob)
}
