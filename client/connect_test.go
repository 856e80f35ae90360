package client_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func resumed(token string, complete bool) *pb.GSCL_RESUME_ACK {
	return &pb.GSCL_RESUME_ACK{PlayerId: 1, ResumeToken: []byte(token), Complete: complete}
}

func TestResumeResendsWhatWasUnansweredAndRepeatsNoPush(t *testing.T) {
	play(t, func(s *stage) {
		resumes := make(chan bool, 2)
		c, p := s.logIn(client.Options{OnResume: func(complete bool) { resumes <- complete }})
		texts := chatTexts(c)
		results, seqs := map[string]<-chan error{}, map[string]uint32{}
		for _, text := range []string{"one", "two", "three"} {
			results[text] = async(c, &pb.CLGS_CHAT_REQ{Text: text})
			_, seqs[text] = expect[pb.CLGS_CHAT_REQ](p)
		}
		p.send(&pb.GSCL_CHAT_ACK{}, seqs["two"])
		p.send(&pb.GSCL_CHAT_NOT{Text: "before"}, 1)
		p.send(&pb.GSCL_CHAT_NOT{Text: "unnumbered"}, 0)
		p.drop()
		synctest.Wait()
		results["four"], seqs["four"] = async(c, &pb.CLGS_CHAT_REQ{Text: "four"}), seqs["three"]+1
		wantCode(s, c.Send(&pb.CLGS_PUSHES_SEEN_NOT{}), packets.Unavailable)

		p = s.resume("a", "first", 1, resumed("second", true))
		p.send(&pb.GSCL_CHAT_NOT{Text: "before"}, 1)
		p.send(&pb.GSCL_CHAT_NOT{Text: "missed"}, 2)
		for _, text := range []string{"one", "three", "four"} {
			req, seq := expect[pb.CLGS_CHAT_REQ](p)
			if req.Text != text || seq != seqs[text] {
				s.Fatalf("got %q under seq %d, want %q under %d", req.Text, seq, text, seqs[text])
			}
			p.send(&pb.GSCL_CHAT_ACK{}, seq)
		}
		for text, result := range results {
			if err := <-result; err != nil {
				s.Errorf("%s: %v", text, err)
			}
		}
		if got := <-texts + " " + <-texts + " " + <-texts; got != "before unnumbered missed" {
			s.Errorf("the pushes were %q", got)
		}

		p.drop()
		s.resume("a", "second", 2, resumed("third", false))
		if first, second := <-resumes, <-resumes; !first || second || c.Stats() != (client.Stats{Reconnects: 2, StrayPushes: 1}) {
			s.Errorf("complete was %v and %v, with %+v", first, second, c.Stats())
		}
	})
}

func TestFinalCloseCodesEndTheClient(t *testing.T) {
	for _, code := range []string{
		packets.Replaced, packets.Kicked, packets.Banned, packets.LoggedOut,
		packets.VersionMismatch, packets.BadRequest, packets.FrameTooLarge,
	} {
		play(t, func(s *stage) {
			c, p := s.logIn(client.Options{})
			open := async(c, &pb.CLGS_CHAT_REQ{})
			p.send(&pb.GSCL_CLOSE_NOT{Code: code}, 0)
			wantCode(s, <-open, code)
			wantCode(s, c.Err(), code)
			if len(s.dialled) != 0 {
				s.Errorf("the client dialled again after %s", code)
			}
		})
	}
}

func TestResumeIsRetriedOnEachServerUntilTheTokenIsDead(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{Fallbacks: []string{"down", "b"}})
		p.send(&pb.GSCL_CLOSE_NOT{Code: packets.ShuttingDown}, 0)
		s.resume("a", "first", 0, &pb.GSCL_ERROR_ACK{Code: packets.Unavailable})
		s.resume("b", "first", 0, &pb.GSCL_ERROR_ACK{Code: packets.ServerFull})
		s.resume("a", "first", 0, &pb.GSCL_ERROR_ACK{Code: packets.Busy})
		s.resume("b", "first", 0, resumed("second", false)).drop()
		s.resume("b", "second", 0, &pb.GSCL_ERROR_ACK{Code: packets.BadCredentials})
		<-c.Done()
		wantCode(s, c.Err(), packets.BadCredentials)
	})
}

func TestADeadLinkIsNoticedAndReconnectingHasAnEnd(t *testing.T) {
	play(t, func(s *stage) {
		c, _ := s.logIn(client.Options{ReconnectFor: time.Minute})
		since, open := time.Now(), async(c, &pb.CLGS_CHAT_REQ{})
		<-s.dialled
		if waited := time.Since(since); waited > 2*heartbeat+time.Second {
			s.Errorf("noticing took %v", waited)
		}
		if err := <-open; !errors.Is(err, client.ErrNoAnswer) || !strings.Contains(err.Error(), "could not reconnect within 1m0s") {
			s.Errorf("got %v", err)
		}
	})
}

func TestCloseInterruptsAReconnect(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		p.drop()
		s.accept("a")
		since := time.Now()
		c.Close()
		if time.Since(since) != 0 || !errors.Is(c.Err(), client.ErrClosed) {
			s.Errorf("Close took %v, and left %v", time.Since(since), c.Err())
		}
	})
}

func TestALoginThatMayHaveSucceededIsNotSentAgain(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.connect(client.Options{})
		login := async(c, &pb.CLGS_LOGIN_REQ{Name: "Ann"})
		expect[pb.CLGS_LOGIN_REQ](p)
		p.drop()
		if err := <-login; !errors.Is(err, client.ErrNoAnswer) || len(s.dialled) != 0 {
			s.Errorf("got %v, and %d new connections", err, len(s.dialled))
		}
	})
}

func TestNoReconnectLeavesRedirectsAndDropsToTheGame(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{NoReconnect: true})
		addrs := make(chan string, 1)
		client.On(c, func(push *pb.GSCL_REDIRECT_NOT) { addrs <- push.Addrs[0] })
		p.send(&pb.GSCL_REDIRECT_NOT{Addrs: []string{"b"}}, 0)
		p.send(&pb.GSCL_CLOSE_NOT{Code: packets.ShuttingDown}, 0)
		<-c.Done()
		wantCode(s, c.Err(), packets.ShuttingDown)
		if addr := <-addrs; addr != "b" || len(s.dialled) != 0 {
			s.Errorf("redirected to %s, with %d new connections", addr, len(s.dialled))
		}
	})
}
