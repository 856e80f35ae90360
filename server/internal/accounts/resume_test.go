package accounts_test

import (
	"testing"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// withLoginsLocked runs fn while the database cannot rotate a token.
func withLoginsLocked(t *testing.T, s *ct.Local, fn func()) {
	t.Helper()
	locker := s.DB(t)
	_, err := locker.Exec(t.Context(), `BEGIN; SELECT FROM lamina.logins FOR UPDATE`)
	fn()
	if _, ended := locker.Exec(t.Context(), `ROLLBACK`); err != nil || ended != nil {
		t.Fatal(err, ended)
	}
}

func TestAResumeWithoutTheDatabaseDoesNotCostALoginThatHasMovedUnseen(t *testing.T) {
	s := start(t, "database.lock_timeout=10ms")
	ann := s.Login("Ann")
	ann.Drop()
	// Another server has taken the resume, but neither its answer nor its eviction has arrived.
	s.Exec(t, `SELECT lamina.resume_login(player_id, epoch, 'elsewhere', token_hash, 'unseen', 'salt', 3600) FROM lamina.logins`)
	withLoginsLocked(t, s, func() { ann = s.Resume(ann) })
	join := &pb.CLGS_CHANNEL_JOIN_REQ{Name: "still-here"}
	ann.Send(join)
	ann.Closed(packets.Unavailable)
	ct.Call(s.Resume(ann), join)
}

// A server that froze during a resume may take the player when it wakes, without reaching the owner.
func TestAnAbandonedResumeThatFencesThePlayerDoesNotEndTheLogin(t *testing.T) {
	join := &pb.CLGS_CHANNEL_JOIN_REQ{Name: "still-here"}
	for name, notice := range map[string]func(*ct.Local, *ct.Player){
		"at a write":           func(_ *ct.Local, p *ct.Player) { p.Send(join) },
		"at the owners' check": func(s *ct.Local, _ *ct.Player) { s.Advance(5 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			ann := s.Resume(s.Login("Ann"))
			s.Exec(t, `SELECT lamina.resume_login(player_id, epoch, server_id, previous_hash, 'unseen', 'salt', 3600) FROM lamina.logins`)
			notice(s, ann)
			ann.Closed(packets.Unavailable)
			ct.Call(s.Resume(ann), join)
		})
	}
}

func TestAnAbandonedResumeDoesNotLockTheClientOutWhileTheDatabaseIsAway(t *testing.T) {
	s := start(t, "database.lock_timeout=10ms")
	first := s.Login("Ann")
	playing := s.Resume(first)
	withLoginsLocked(t, s, func() {
		s.Resume(first)
		s.Resume(first)
		playing.Closed(packets.Unavailable)
		ct.Call(s.Resume(playing), &pb.CLGS_PING_REQ{})
	})
}

func TestAnAbandonedResumeDoesNotLoseAWhisper(t *testing.T) {
	s := start(t)
	first, bob := s.Login("Ann"), s.Login("Bob")
	whisper := func(text string) {
		req := &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: "Ann", Text: text}
		seq := bob.Send(req)
		ct.Eventually(t, "the whisper is stored", func() bool {
			s.Advance(100 * time.Millisecond)
			return s.Int(t, `SELECT count(*) FROM lamina.whispers WHERE text = $1`, text) == 1
		})
		if _, err := ct.Answer(bob, seq, req); err != nil {
			t.Fatal(err)
		}
	}
	hear := func(p *ct.Player, text string) {
		ct.PushWhere(p, func(said *pb.GSCL_CHAT_NOT) bool { return said.Text == text })
	}
	playing := s.Resume(first)
	whisper("one")
	hear(playing, "one")
	playing.Send(&pb.CLGS_PUSHES_SEEN_NOT{LastPush: playing.LastPush})
	whisper("two")
	hear(playing, "two")
	playing.Send(&pb.CLGS_PUSHES_SEEN_NOT{LastPush: playing.LastPush})
	ct.Call(playing, &pb.CLGS_PING_REQ{})

	// This takes the numbers of the pushes back, so the next whisper gets one that the client has had.
	abandoned := s.Resume(first)
	playing.Closed(packets.Unavailable)
	ct.Call(abandoned, &pb.CLGS_FRIEND_LIST_REQ{}) // a client may send requests right behind its RESUME
	whisper("three")
	abandoned.Drop()

	ann := s.Resume(playing)
	if ann.Complete {
		t.Error("the resume is complete")
	}
	s.Advance(2 * time.Second)
	hear(ann, "three")
}

func TestAResumeFromAnOutdatedCopyDoesNotLoseAWhisper(t *testing.T) {
	for _, where := range []string{"on the same server", "on another server"} {
		t.Run(where, func(t *testing.T) {
			s := start(t, "database.lock_timeout=10ms")
			last := s.LocalServer
			if where == "on another server" {
				last = s.AddServer()
			}
			outdated, bob := s.Login("Ann"), s.Login("Bob")
			whisper := func(text string) {
				req := &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: "Ann", Text: text}
				seq := bob.Send(req)
				s.Advance(3 * time.Second)
				if _, err := ct.Answer(bob, seq, req); err != nil {
					t.Fatal(err)
				}
			}
			hear := func(p *ct.Player, text string) {
				ct.PushWhere(p, func(said *pb.GSCL_CHAT_NOT) bool { return said.Text == text })
			}
			whisper("one")
			hear(outdated, "one")
			outdated.Send(&pb.CLGS_PUSHES_SEEN_NOT{LastPush: outdated.LastPush})
			ct.Call(outdated, &pb.CLGS_PING_REQ{})

			// A reloaded page counts its pushes from 0 again. Without the database, the earlier token stays valid.
			withLoginsLocked(t, s, func() {
				reloaded := s.Resume(outdated)
				reloaded.LastPush = 0
				reloaded = s.Resume(reloaded)
				ct.Call(reloaded, &pb.CLGS_SERVERS_REQ{})
				reloaded.Drop()
			})
			whisper("two")

			ann := last.Resume(outdated)
			if !ann.Replayed {
				t.Error("the resume does not say that the pushes are replayed")
			}
			s.Advance(2 * time.Second)
			hear(ann, "two")
		})
	}
}

func TestInTheLoginQueueANewLoginEndsAResumeAndAnotherResumeDoesNot(t *testing.T) {
	s := start(t, "server.capacity=1", "account.linger=1s")
	ann := s.Login("Ann")
	ann.Drop()
	ct.Eventually(t, "Ann has left", func() bool {
		s.Advance(time.Second)
		return s.Int(t, `SELECT count(server_id) FROM lamina.logins`) == 0
	})
	s.Login("Inside")
	resume := &pb.CLGS_RESUME_REQ{ResumeToken: ann.Token}
	queue := func(req packets.Packet) *ct.Player {
		p := s.Connect()
		p.Send(req)
		ct.Push[pb.GSCL_QUEUE_NOT](p)
		s.Advance(time.Second)
		return p
	}
	first, second := queue(resume), queue(resume)
	queue(ct.LoginRequest("Ann"))
	ct.Refused(s.Connect(), packets.Replaced, resume)
	for p, want := range map[*ct.Player]string{first: packets.Unavailable, second: packets.Replaced} {
		if _, err := ct.Answer(p, p.Seq, resume); packets.CodeOf(err) != want {
			t.Errorf("a resume that lost its place got %v, want %s", err, want)
		}
	}
}
