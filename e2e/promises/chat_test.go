package promises

import (
	"fmt"
	"strings"
	"testing"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func whisper(to, text string) *pb.CLGS_CHAT_REQ {
	return &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: to, Text: text}
}

func heard(p *ct.Player) string { return ct.Push[pb.GSCL_CHAT_NOT](p).Text }

// A player that reads nothing stands for a link that has gone silent.
func TestAWhisperIsKeptUntilItsClientHasAcknowledgedIt(t *testing.T) {
	s, ann := local(t)
	for _, wait := range []time.Duration{0, 10 * time.Second} {
		s.Login("Bob")
		ct.Call(ann, whisper("Bob", "into the silence"))
		s.Advance(wait)
		want(t, "after a fresh login", heard(s.Login("Bob")), "into the silence")

		bob := s.Login("Bob")
		ct.Call(ann, whisper("Bob", "next"))
		want(t, "after the acknowledgement", heard(bob), "next")
	}
	s.Advance(3 * time.Second)
	want(t, "rows", s.Int(t, `SELECT count(*) FROM lamina.whispers`), 0)
}

func TestAWhisperIsAnsweredOnlyOnceItsReceiverOrTheDatabaseHasIt(t *testing.T) {
	s, ann := local(t)
	rows := func() int64 { return s.Int(t, `SELECT count(*) FROM lamina.whispers`) }
	bob := s.Login("Bob")
	first := whisper("Bob", "acknowledged at once")
	seq := ann.Send(first)
	want(t, "the text", heard(bob), "acknowledged at once")
	if _, err := ct.Answer(ann, seq, first); err != nil {
		t.Fatal(err)
	}
	want(t, "rows for a client that acknowledges", rows(), 0)

	ct.Call(ann, whisper("Bob", "acknowledged late"))
	want(t, "rows for a silent client", rows(), 1)
	want(t, "the text", heard(bob), "acknowledged late")
	s.Advance(3 * time.Second)
	want(t, "rows after the acknowledgement", rows(), 0)
	want(t, "repeats", len(ct.Pushed[pb.GSCL_CHAT_NOT](bob)), 0)
}

func TestAnAcknowledgedWhisperOutlivesACrashOfItsReceiversServer(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{})
	c.Start()
	doomed, other := c.Servers[0], c.Servers[1]
	doomed.Login(t, "Bob")
	ct.Call(doomed.Login(t, "Ann"), whisper("Bob", "from the same server"))
	ct.Call(other.Login(t, "Cat"), whisper("Bob", "from another server"))
	doomed.Kill()
	bob := other.Login(t, "Bob")
	want(t, "the first", heard(bob), "from the same server")
	want(t, "the second", heard(bob), "from another server")
}

func TestWhispersThatDoNotFitTheResumeBufferComeAllTheSame(t *testing.T) {
	s, ann := local(t, "chat.inbox_per_sender=150")
	bob := s.Login("Bob")
	bob.Drop()
	const whispers = 150 // of 1,000 bytes, and 128 KiB of pushes are kept
	for i := range whispers {
		ct.Call(ann, whisper("Bob", fmt.Sprintf("%-1000d", i)))
	}
	ct.Refused(ann, "INBOX_FULL", whisper("Bob", "one too many"))
	bob = s.Resume(bob)
	texts := map[string]bool{}
	for range whispers {
		texts[heard(bob)] = true
	}
	want(t, "different whispers", len(texts), whispers)
}

func TestChatThatDrawsNothingOrTakesOverTheWindowIsRefused(t *testing.T) {
	_, ann := local(t)
	for _, text := range []string{
		"\u200b\u200d\ufeff", "\u3164", "\u2800 \u2800", "\ufe0f\u0301", "\U000E0041",
		"a" + strings.Repeat("\n", 300) + "b", "a" + strings.Repeat("\u2028", 300), "a" + strings.Repeat("\u0301\u200d", 100),
	} {
		ct.Refused(ann, packets.BadRequest, whisper("Ann", text))
	}
	for _, text := range []string{"👨\u200d👩\u200d👧", "❤\ufe0f", "नमस्ते", "two\r\nlines", "می\u200cخواهم", "."} {
		ct.Call(ann, whisper("Ann", text))
		want(t, "heard", heard(ann), text)
	}
}

func TestMutesAndTheFilterHoldForTextInAnAvatarsVariable(t *testing.T) {
	s, ann := local(t)
	emote := func(text string) *pb.CLGS_VARIABLE_REQ {
		return &pb.CLGS_VARIABLE_REQ{Entity: uint64(ann.ID), Variable: "emote", Text: text}
	}
	bob := s.Login("Bob")
	ct.Call(ann, &pb.CLGS_WORLD_ENTER_REQ{})
	ct.Call(ann, emote("darn it"))
	ct.Call(bob, &pb.CLGS_WORLD_ENTER_REQ{})
	seen := ct.PushWhere(bob, func(s *pb.GSCL_SNAPSHOT_NOT) bool { return strings.Contains(string(s.Records), "Ann") })
	want(t, "others see the filtered text", strings.Contains(string(seen.Records), "**** it"), true)

	s.Exec(t, `SELECT lamina.set_mute('ann', 99999999999999, 'spam')`)
	ann = s.Login("Ann")
	ct.Call(ann, &pb.CLGS_WORLD_ENTER_REQ{})
	ct.Refused(ann, "MUTED", emote("buy gold"))
	ct.Call(ann, emote(""))
}

func TestEachWhisperOfABurstIsStoredForASilentClient(t *testing.T) {
	s, ann := local(t)
	s.Login("Bob")
	var burst []packets.Packet
	for i := range 30 {
		burst = append(burst, whisper("Bob", fmt.Sprint(i)))
	}
	if _, err := ct.Answer(ann, ann.Send(burst...), whisper("Bob", "")); err != nil {
		t.Fatal(err)
	}
	want(t, "rows", s.Int(t, `SELECT count(*) FROM lamina.whispers`), 30)
}

func TestOneSenderCannotFillTheInboxOfASilentClient(t *testing.T) {
	s, ann := local(t, "chat.inbox=20", "chat.inbox_per_sender=5")
	s.Login("Bob")
	for range 5 {
		ct.Call(ann, whisper("Bob", "are you there?"))
	}
	s.Advance(5 * time.Second)
	ct.Refused(ann, "INBOX_FULL", whisper("Bob", "one too many"))
	ct.Call(s.Login("Cat"), whisper("Bob", "there is room for mine"))
}

func TestAStoredWhisperReachesAPlayerWhoseMailboxIsFull(t *testing.T) {
	s, ann := local(t, "limits.mailbox=4")
	bob := s.Login("Bob")
	bob.Send(script("sleep 2000"))
	// Bob's server does not know this whisper, as if it had been pushed by a server that has since died.
	s.Exec(t, `INSERT INTO lamina.whispers (receiver_id, id, sender_id, text, sent_ms, expires, pushed_to)
		VALUES ($1, 1, $2, 'stored', 0, 'infinity', 0)`, bob.ID, ann.ID)
	// These whispers fill Bob's mailbox, so some notices that they are stored get refused. That must make
	// Bob's server read all his stored whispers, including the one above.
	for range 8 {
		ct.Call(ann, whisper("Bob", "while you are busy"))
	}
	s.Advance(3 * time.Second)
	ct.PushWhere(bob, func(said *pb.GSCL_CHAT_NOT) bool { return said.Text == "stored" })
}

func TestAFriendRequestReachesAPlayerWhoseMailboxIsFullOfWhispers(t *testing.T) {
	s, ann := local(t, "limits.mailbox=4")
	bob, cat := s.Login("Bob"), s.Login("Cat")
	bob.Send(script("sleep 2000"))
	for range 8 {
		ct.Call(ann, whisper("Bob", "while you are busy"))
	}
	ct.Call(cat, &pb.CLGS_FRIEND_ADD_REQ{Name: "Bob"})
	s.Advance(3 * time.Second)
	ct.PushWhere(bob, func(list *pb.GSCL_FRIENDS_NOT) bool { return len(list.Friends) == 1 && list.Friends[0].Name == "Cat" })
}
