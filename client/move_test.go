package client_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func to(addrs ...string) *pb.GSCL_REDIRECT_NOT { return &pb.GSCL_REDIRECT_NOT{Addrs: addrs} }

var (
	replaced = &pb.GSCL_CLOSE_NOT{Code: packets.Replaced}
	full     = &pb.GSCL_ERROR_ACK{Code: packets.ServerFull}
)

// probed takes one probe for each address, and answers its pings after that address's delay.
func (s *stage) probed(delays map[string]time.Duration) map[string]*peer {
	peers := map[string]*peer{}
	for range delays {
		p := <-s.dialled
		peers[p.addr] = p
		go func() {
			for _, answer := range []packets.Packet{&pb.GSCL_HELLO_ACK{ServerId: p.addr}, &pb.GSCL_PING_ACK{}, &pb.GSCL_PING_ACK{}} {
				<-p.frames
				time.Sleep(delays[p.addr])
				_, _ = p.Write(packets.AppendFrame(nil, answer, 0)) // a slow one is hung up on
			}
		}()
	}
	time.Sleep(time.Second)
	return peers
}

func list(addrs ...string) *pb.GSCL_SERVERS_NOT {
	notice := &pb.GSCL_SERVERS_NOT{}
	for _, addr := range addrs {
		notice.Servers = append(notice.Servers, &pb.Server{Id: addr, Addr: addr, Active: true, Capacity: 10})
	}
	return notice
}

func TestASoftMoveReadsTheOldConnectionToItsEnd(t *testing.T) {
	play(t, func(s *stage) {
		c, old := s.logIn(client.Options{})
		texts, open := chatTexts(c), async(c, &pb.CLGS_CHAT_REQ{})
		_, seq := expect[pb.CLGS_CHAT_REQ](old)
		old.send(to("b"), 0)
		s.resume("b", "first", 0, to("c"))
		next := s.resume("c", "first", 0, resumed("second", true))
		if err := c.Send(&pb.CLGS_PUSHES_SEEN_NOT{}); err != nil || old.unread() != 0 {
			s.Errorf("sending during the move gave %v, and the old server got %d frames", err, old.unread())
		}
		old.send(&pb.GSCL_CHAT_NOT{Text: "numbered"}, 1)
		old.send(&pb.GSCL_CHAT_NOT{Text: "world"}, 0)
		old.send(replaced, 0)
		next.send(&pb.GSCL_CHAT_NOT{Text: "numbered"}, 1)
		next.send(&pb.GSCL_CHAT_NOT{Text: "new"}, 2)
		expect[pb.CLGS_CHAT_REQ](next)
		expect[pb.CLGS_PUSHES_SEEN_NOT](next)
		next.send(&pb.GSCL_CHAT_ACK{}, seq)
		if got, err := <-texts+" "+<-texts+" "+<-texts, <-open; got != "numbered world new" || err != nil || c.Stats().Moves != 1 {
			s.Errorf("the pushes were %q and the answer %v, with %+v", got, err, c.Stats())
		}
	})
}

func TestAnIncompleteMoveDropsRepeatsOnlyIfThePushesAreReplayed(t *testing.T) {
	for replayed, want := range map[bool]string{true: "old second", false: "old first"} {
		play(t, func(s *stage) {
			c, old := s.logIn(client.Options{})
			texts := chatTexts(c)
			old.send(to("b"), 0)
			next := s.resume("b", "first", 0, &pb.GSCL_RESUME_ACK{ResumeToken: []byte("second"), Replayed: replayed})
			old.send(&pb.GSCL_CHAT_NOT{Text: "old"}, 1)
			old.send(replaced, 0)
			next.send(&pb.GSCL_CHAT_NOT{Text: "first"}, 1)
			next.send(&pb.GSCL_CHAT_NOT{Text: "second"}, 2)
			if got := <-texts + " " + <-texts; got != want {
				s.Errorf("with replayed %v, the pushes were %q, want %q", replayed, got, want)
			}
		})
	}
}

func TestAResumeThatNeedsAGoodbyeIsCompleteOnlyWithOne(t *testing.T) {
	answer := &pb.GSCL_RESUME_ACK{ResumeToken: []byte("second"), Complete: true, Replayed: true, NeedsGoodbye: true}
	for name, c := range map[string]struct {
		move     func(s *stage, old *peer)
		complete bool
	}{
		"says goodbye": {func(s *stage, old *peer) {
			old.send(to("b"), 0)
			s.resume("b", "first", 0, answer)
			old.send(replaced, 0)
		}, true},
		"falls silent after the redirect": {func(s *stage, old *peer) {
			old.send(to("b"), 0)
			s.resume("b", "first", 0, answer)
		}, false},
		"drops before the redirect has arrived": {func(s *stage, old *peer) {
			old.drop()
			s.resume("a", "first", 0, answer)
		}, false},
	} {
		play(t, func(s *stage) {
			resumes := make(chan bool, 1)
			_, old := s.logIn(client.Options{OnResume: func(complete bool) { resumes <- complete }})
			c.move(s, old)
			if got := <-resumes; got != c.complete {
				s.Errorf("if the old connection %s, complete is %v", name, got)
			}
		})
	}
}

func TestAWhisperThatComesAgainIsDropped(t *testing.T) {
	for keep, want := range map[bool]string{false: "first plain plain", true: "first again plain"} {
		play(t, func(s *stage) {
			c, p := s.logIn(client.Options{KeepRepeatedWhispers: keep})
			texts := chatTexts(c)
			p.send(&pb.GSCL_CHAT_NOT{Channel: pb.Channel_WHISPER, Id: 7, Text: "first"}, 1)
			p.send(&pb.GSCL_CHAT_NOT{Channel: pb.Channel_WHISPER, Id: 7, Text: "again", Kept: true}, 2)
			expect[pb.CLGS_PUSHES_SEEN_NOT](p)
			if seen, _ := expect[pb.CLGS_PUSHES_SEEN_NOT](p); seen.LastPush != 2 {
				s.Errorf("the repeat was acknowledged as push %d", seen.LastPush)
			}
			for seq := range uint32(2) { // Whispers with no id never count as repeats.
				p.send(&pb.GSCL_CHAT_NOT{Channel: pb.Channel_WHISPER, Text: "plain"}, 3+seq)
			}
			if got := <-texts + " " + <-texts + " " + <-texts; got != want {
				s.Errorf("with KeepRepeatedWhispers %v, the whispers were %q, want %q", keep, got, want)
			}
		})
	}
}

func TestAfterAFailedMoveTheClientStays(t *testing.T) {
	for _, refusal := range []packets.Packet{full, &pb.GSCL_QUEUE_NOT{Position: 1}, to("b")} {
		play(t, func(s *stage) {
			c, old := s.logIn(client.Options{})
			old.send(to("b"), 0)
			s.resume("b", "first", 0, refusal)
			async(c, &pb.CLGS_CHAT_REQ{})
			expect[pb.CLGS_CHAT_REQ](old)
			time.Sleep(5 * time.Second)
			if len(s.dialled) != 0 || c.ServerID() != "a" {
				s.Errorf("the client is on %s, and dialled %d more", c.ServerID(), len(s.dialled))
			}
			old.send(replaced, 0) // by somebody else, as the token shows
			s.resume("a", "first", 0, &pb.GSCL_ERROR_ACK{Code: packets.BadCredentials})
			<-c.Done()
			wantCode(s, c.Err(), packets.Replaced)
		})
	}
}

func TestAMoveDoesNotWaitLongForADeadServersGoodbye(t *testing.T) {
	play(t, func(s *stage) {
		c, old := s.logIn(client.Options{})
		old.send(to("b"), 0)
		s.resume("b", "first", 0, resumed("second", false))
		time.Sleep(3 * time.Second)
		if c.ServerID() != "b" {
			s.Errorf("the client is on %s", c.ServerID())
		}
	})
}

func TestAHardMoveLogsInUnderTheLatestNameAndFailsOpenRequests(t *testing.T) {
	play(t, func(s *stage) {
		c, old := s.logIn(client.Options{})
		texts := chatTexts(c)
		async(c, &pb.CLGS_RENAME_REQ{Name: "Anna"})
		_, seq := expect[pb.CLGS_RENAME_REQ](old)
		old.send(&pb.GSCL_RENAME_ACK{}, seq)
		old.send(&pb.GSCL_CHAT_NOT{Text: "old"}, 1)
		open := async(c, &pb.CLGS_CHAT_REQ{Text: "open"})
		old.send(&pb.GSCL_REDIRECT_NOT{Addrs: []string{"b"}, Fresh: true}, 0)
		next := s.accept("b")
		login, seq := expect[pb.CLGS_LOGIN_REQ](next)
		async(c, &pb.CLGS_CHAT_REQ{Text: "held"})
		old.send(replaced, 0)
		next.send(&pb.GSCL_LOGIN_ACK{ResumeToken: []byte("second")}, seq)
		next.send(&pb.GSCL_CHAT_NOT{Text: "new"}, 1)
		wantCode(s, <-open, packets.OutcomeUnknown)
		if req, _ := expect[pb.CLGS_CHAT_REQ](next); login.Name != "Anna" || req.Text != "held" || <-texts+<-texts != "oldnew" {
			s.Errorf("the new server got {%v} and {%v}", login, req)
		}
	})
}

func TestALoginTriesTheBestThenTheNextThenGoesBack(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.connect(client.Options{})
		login := async(c, &pb.CLGS_LOGIN_REQ{Name: "Ann"})
		_, seq := expect[pb.CLGS_LOGIN_REQ](p)
		p.send(to("far", "down", "near"), 0)
		p = s.probed(map[string]time.Duration{"far": 20 * time.Millisecond, "near": 10 * time.Millisecond})["near"]
		expect[pb.CLGS_LOGIN_REQ](p) // on the probe's connection
		p.send(full, seq)
		p = s.accept("far")
		expect[pb.CLGS_LOGIN_REQ](p)
		p.send(to("down1", "down2"), 0)
		p = s.accept("far")
		expect[pb.CLGS_LOGIN_REQ](p)
		p.send(&pb.GSCL_LOGIN_ACK{ResumeToken: []byte("first")}, seq)
		if err := <-login; err != nil {
			s.Error(err)
		}
	})
}

func TestALoginIsNotSentRoundInCircles(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.connect(client.Options{})
		login := async(c, &pb.CLGS_LOGIN_REQ{Name: "Ann"})
		for range 8 {
			p.send(to("a"), 0)
			p = s.accept("a")
		}
		_, seq := expect[pb.CLGS_LOGIN_REQ](p)
		p.send(to("a"), 0)
		p.send(full, seq)
		wantCode(s, <-login, packets.ServerFull)
	})
}

func TestEqualServersShareADeadOnesPlayersAndASlowOneHoldsNobodyUp(t *testing.T) {
	chosen := map[string]int{}
	for range 40 {
		play(t, func(s *stage) {
			_, p := s.logIn(client.Options{})
			p.send(list("a", "b", "c", "slow"), 0)
			p.send(&pb.GSCL_CLOSE_NOT{Code: packets.ShuttingDown}, 0)
			for addr, p := range s.probed(map[string]time.Duration{"b": 20 * time.Millisecond, "c": 21 * time.Millisecond, "slow": 2 * time.Second}) {
				chosen[addr] += p.unread()
			}
			time.Sleep(7 * time.Second) // until the slow one has had its say
		})
	}
	if chosen["b"] == 0 || chosen["c"] == 0 || chosen["b"]+chosen["c"] != 40 {
		t.Errorf("RESUME went to %v", chosen)
	}
}

func TestAServerThatRefusesCanNameOneThatWasNotKnown(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.logIn(client.Options{})
		p.drop()
		p = s.accept("a")
		expect[pb.CLGS_RESUME_REQ](p)
		p.send(&pb.GSCL_SERVERS_ACK{Servers: list("a", "new").Servers}, 0)
		p.send(full, 0)
		s.resume("a", "first", 0, full)
		s.resume("new", "first", 0, resumed("second", false))
		synctest.Wait()
		if c.ServerID() != "new" {
			s.Errorf("the client is on %s", c.ServerID())
		}
	})
}

func TestQualityFollowsTheWeightsAndIsSmoothed(t *testing.T) {
	play(t, func(s *stage) {
		c, p := s.connect(client.Options{DelayWeight: 2})
		var servers []client.Server
		for _, delay := range []time.Duration{100 * time.Millisecond, 200 * time.Millisecond} {
			go func() {
				synctest.Wait()
				p.send(&pb.GSCL_SERVERS_ACK{Servers: list("down", "b").Servers}, uint32(delay/(100*time.Millisecond)))
				s.probed(map[string]time.Duration{"b": delay})
			}()
			servers, _ = c.Servers(s.Context())
			time.Sleep(time.Second)
		}
		if len(servers) != 2 || servers[0].Delay != 130*time.Millisecond || int(servers[0].Quality*13+0.5) != 200 || servers[1].Quality != 0 {
			s.Errorf("got %+v", servers)
		}
	})
}
