package gametest_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var t *testing.T // stands for a test's parameter

func ExampleNewServer() {
	s := gametest.NewServer(t, "account.linger=10s")
	ann, bob := s.Login("Ann"), s.Login("Bob")
	bob.Drop()
	s.Advance(time.Minute)
	if !gametest.Call(ann, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: "Bob", Text: "hello"}).Kept {
		t.Error("the whisper was not kept for Bob")
	}
}

func ExampleNewCluster() {
	c := gametest.NewCluster(t)
	ann := c.Servers[0].Login("Ann")
	gametest.Call(ann, &pb.CLGS_CHANNEL_JOIN_REQ{Name: "guild"})
	c.Servers[0].Kill()
	c.Servers[1].Resume(ann)
	if names := gametest.Call(ann, &pb.CLGS_CHANNEL_LIST_REQ{}).Names; len(names) != 1 {
		t.Errorf("Ann is in the channels %q", names)
	}
}
