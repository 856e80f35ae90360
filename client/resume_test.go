package client_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestARefusedResendMayHaveRun(t *testing.T) {
	for code, want := range map[string]string{
		packets.Busy:        packets.OutcomeUnknown,
		packets.RateLimited: packets.OutcomeUnknown,
		packets.NotFound:    packets.NotFound,
	} {
		play(t, func(s *stage) {
			c, p := s.logIn(client.Options{})
			resent := async(c, &pb.CLGS_CHAT_REQ{})
			expect[pb.CLGS_CHAT_REQ](p)
			p.drop()
			p = s.accept("a")
			sentOnce := async(c, &pb.CLGS_CHAT_REQ{})
			expect[pb.CLGS_RESUME_REQ](p)
			p.send(resumed("second", true), 0)
			for range 2 {
				_, seq := expect[pb.CLGS_CHAT_REQ](p)
				p.send(&pb.GSCL_ERROR_ACK{Code: code}, seq)
			}
			wantCode(s, <-resent, want)
			wantCode(s, <-sentOnce, code)
		})
	}
}

// keepWaiting meets each heartbeat with reply, for longer than any of the client's limits.
func (p *peer) keepWaiting(reply packets.Packet) {
	p.Helper()
	for since := time.Now(); time.Since(since) < 10*time.Minute; {
		last := time.Now()
		expect[pb.CLGS_PING_REQ](p)
		if time.Since(last) > heartbeat {
			p.Fatalf("the client was silent for %v", time.Since(last))
		}
		p.send(reply, 0)
	}
}

func TestALoginAndAResumeWaitInAQueueWhileTheServerIsHeard(t *testing.T) {
	for _, reply := range []packets.Packet{&pb.GSCL_PING_ACK{}, &pb.GSCL_QUEUE_NOT{Position: 3}} {
		play(t, func(s *stage) {
			c, p := s.connect(client.Options{})
			login := async(c, &pb.CLGS_LOGIN_REQ{Name: "Ann"})
			_, seq := expect[pb.CLGS_LOGIN_REQ](p)
			p.keepWaiting(reply)
			p.send(&pb.GSCL_LOGIN_ACK{ResumeToken: []byte("first")}, seq)
			if err := <-login; err != nil {
				s.Fatal(err)
			}

			p.drop()
			p = s.accept("a")
			expect[pb.CLGS_RESUME_REQ](p)
			p.keepWaiting(reply)
			p.send(resumed("second", true), 0)
			async(c, &pb.CLGS_CHAT_REQ{})
			expect[pb.CLGS_CHAT_REQ](p)
		})
	}
}

func TestAResumeReportsItsPlaceAndLeavesAServerThatFallsSilent(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{Fallbacks: []string{"b"}})
		places := make(chan uint32, 1)
		client.On(c, func(push *pb.GSCL_QUEUE_NOT) { places <- push.Position })
		p.drop()
		s.resume("a", "first", 0, &pb.GSCL_QUEUE_NOT{Position: 7})
		since, place := time.Now(), <-places
		s.resume("b", "first", 0, resumed("second", false))
		if waited := time.Since(since); place != 7 || waited > 16*time.Second {
			s.Errorf("the place was %d, and leaving took %v", place, waited)
		}
	})
}
