package client_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestAnswersFindTheirRequestsInAnyOrder(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		chat := async(c, &pb.CLGS_CHAT_REQ{To: "Nobody"})
		payload := bytes.Repeat([]byte("larger than any buffer "), 3000)
		go func() {
			_, chatSeq := expect[pb.CLGS_CHAT_REQ](p)
			ping, pingSeq := expect[pb.CLGS_PING_REQ](p)
			stream := packets.AppendFrame(nil, &pb.GSCL_PING_ACK{Payload: ping.Payload}, pingSeq)
			stream = packets.AppendFrame(stream, &pb.GSCL_PING_ACK{}, pingSeq)
			stream = packets.AppendFrame(stream, &pb.GSCL_ERROR_ACK{Code: packets.NotFound}, chatSeq)
			for ; len(stream) > 0; stream = stream[min(7, len(stream)):] {
				_, _ = p.Write(stream[:min(7, len(stream))])
			}
		}()
		ack, err := client.Call(s.Context(), c, &pb.CLGS_PING_REQ{Payload: payload})
		if err != nil || !bytes.Equal(ack.Payload, payload) {
			s.Fatalf("the ping came back changed (%v)", err)
		}
		wantCode(s, <-chat, packets.NotFound)
		if got := c.Stats(); got != (client.Stats{StrayAnswers: 1}) {
			s.Errorf("the repeated answer was counted as %+v", got)
		}
	})
}

func TestAnAnswerOfTheWrongTypeIsNoRefusal(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		result := async(c, &pb.CLGS_CHAT_REQ{})
		_, seq := expect[pb.CLGS_CHAT_REQ](p)
		p.send(&pb.GSCL_LOGIN_ACK{}, seq)
		if err := <-result; err == nil || packets.CodeOf(err) != "" {
			s.Errorf("got %v", err)
		}
	})
}

func TestAHandlerMayCall(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		events := make(chan string, 2)
		client.On(c, func(push *pb.GSCL_PARTY_INVITE_NOT) {
			if _, err := client.Call(s.Context(), c, &pb.CLGS_PARTY_JOIN_REQ{PartyId: push.PartyId}); err != nil {
				s.Error(err)
			}
			events <- "joined"
		})
		client.On(c, func(*pb.GSCL_PARTY_NOT) {
			c.Close()
			events <- "closed"
		})
		p.send(&pb.GSCL_PARTY_INVITE_NOT{PartyId: 7}, 1)
		_, seq := expect[pb.CLGS_PARTY_JOIN_REQ](p)
		p.send(&pb.GSCL_PARTY_NOT{PartyId: 7}, 2)
		p.send(&pb.GSCL_PARTY_JOIN_ACK{}, seq)
		if first, second := <-events, <-events; first != "joined" || second != "closed" || !errors.Is(c.Err(), client.ErrClosed) {
			s.Errorf("%s, then %s, then %v", first, second, c.Err())
		}
	})
}

func TestABlockedHandlerEndsTheClientWithAReason(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		client.On(c, func(*pb.GSCL_CHAT_NOT) { <-c.Done() })
		_, _ = p.Write(bytes.Repeat(packets.AppendFrame(nil, &pb.GSCL_CHAT_NOT{}, 0), 70000))
		<-c.Done()
		if !strings.Contains(c.Err().Error(), "a handler is blocked") {
			s.Errorf("the client ended with %v", c.Err())
		}
	})
}

func TestRequestsBeyondTheMailboxWaitInTheClient(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		for range 256 + 4096 {
			async(c, &pb.CLGS_CHAT_REQ{})
		}
		wantCode(s, <-async(c, &pb.CLGS_CHAT_REQ{}), packets.Busy)
		if n := p.unread(); n != 256 {
			s.Fatalf("%d requests were sent", n)
		}
		_, seq := expect[pb.CLGS_CHAT_REQ](p)
		p.send(&pb.GSCL_CHAT_ACK{}, seq)
		if n := p.unread(); n != 256 {
			s.Fatalf("after one answer, %d requests are unanswered", n)
		}
	})
}

func TestAnUnansweredRequestStaysYoungEnoughToResend(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		async(c, &pb.CLGS_CHAT_REQ{})
		_, slow := expect[pb.CLGS_CHAT_REQ](p)
		for range 1100 {
			async(c, &pb.CLGS_PING_REQ{})
		}
		var highest uint32
		for p.unread() > 0 {
			_, highest = expect[pb.CLGS_PING_REQ](p)
			p.send(&pb.GSCL_PING_ACK{}, highest)
		}
		if highest != slow+1023 {
			s.Fatalf("seq reached %d while %d was unanswered", highest, slow)
		}
		p.send(&pb.GSCL_CHAT_ACK{}, slow)
		if n := p.unread(); n != 1100-1023 {
			s.Fatalf("%d requests followed", n)
		}
	})
}

func TestACancelledCallReturnsAndItsLateAnswerIsNoStray(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		ctx, cancel := context.WithTimeout(s.Context(), time.Second)
		defer cancel()
		if _, err := client.Call(ctx, c, &pb.CLGS_CHAT_REQ{}); !errors.Is(err, context.DeadlineExceeded) {
			s.Fatalf("got %v", err)
		}
		_, seq := expect[pb.CLGS_CHAT_REQ](p)
		p.send(&pb.GSCL_CHAT_ACK{}, seq)
		synctest.Wait()
		if c.Stats() != (client.Stats{}) || c.Err() != nil {
			s.Errorf("%+v, %v", c.Stats(), c.Err())
		}
	})
}

func TestWhatTheServerWouldRefuseIsNotSent(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		wantCode(s, <-async(c, &pb.CLGS_CHAT_REQ{Text: "\xff"}), packets.BadRequest)
		if c.Send(&pb.GSCL_CHAT_NOT{}) == nil || c.Send(&pb.CLGS_PING_REQ{}) == nil || p.unread() != 0 {
			s.Error("Send took a server's packet, or a REQ")
		}
	})
}

func TestCloseWritesWhatWasSentAndFailsWhatIsOpen(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		open := async(c, &pb.CLGS_CHAT_REQ{})
		if err := c.Send(&pb.CLGS_PUSHES_SEEN_NOT{LastPush: 3}); err != nil {
			s.Fatal(err)
		}
		c.Close()
		expect[pb.CLGS_CHAT_REQ](p)
		expect[pb.CLGS_PUSHES_SEEN_NOT](p)
		for _, err := range []error{<-open, <-async(c, &pb.CLGS_CHAT_REQ{})} {
			if !errors.Is(err, client.ErrNoAnswer) || !errors.Is(err, client.ErrClosed) {
				s.Errorf("got %v", err)
			}
		}
	})
}

func TestLogoutEndsTheClient(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		go func() {
			_, seq := expect[pb.CLGS_LOGOUT_REQ](p)
			p.send(&pb.GSCL_LOGOUT_ACK{}, seq)
		}()
		if err := c.Logout(s.Context()); err != nil {
			s.Fatal(err)
		}
		wantCode(s, c.Err(), packets.LoggedOut)
	})
}

func TestDialSaysWhyItFailed(t *testing.T) {
	for answer, want := range map[string]string{
		"":                             "the server did not answer",
		"HTTP/1.1 400 Bad Request\r\n": "is this a Lamina server's client port?",
		string(packets.AppendFrame(nil, &pb.GSCL_CLOSE_NOT{Code: packets.VersionMismatch}, 0)): packets.VersionMismatch,
		string(packets.AppendFrame(nil, &pb.GSCL_ERROR_ACK{Code: packets.ServerFull}, 0)):      packets.ServerFull,
	} {
		play(t, func(s *stage) {
			wait := s.start(client.Options{})
			_, _ = (<-s.dialled).Write([]byte(answer))
			if _, err := wait(); err == nil || !strings.Contains(err.Error(), want) {
				s.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestAnIdleClientIsNeverSilentForAWholeInterval(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		p.send(&pb.GSCL_CHAT_NOT{}, 1)
		if seen, _ := expect[pb.CLGS_PUSHES_SEEN_NOT](p); seen.LastPush != 1 {
			s.Fatalf("got %v", seen)
		}
		for range 20 {
			since := time.Now()
			_, seq := expect[pb.CLGS_PING_REQ](p)
			if silence := time.Since(since); silence > heartbeat {
				s.Fatalf("the client was silent for %v", silence)
			}
			p.send(&pb.GSCL_PING_ACK{}, seq)
		}
		if c.Err() != nil || c.Stats() != (client.Stats{}) {
			s.Errorf("%v, %+v", c.Err(), c.Stats())
		}
	})
}
