package chat_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gametest"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/chat"
)

// The game's filter refuses "buy gold" and hides "darn". It answers "blocks A B" with what Blocks says of those two ids, in
// the speaker's turn and then in a turn of no player.
func TestMain(m *testing.M) {
	gametest.Main(m, server.Game{
		Name: "chat",
		Register: func(r *user.Registry) {
			user.Serve(r, func(t *user.Turn, req *blocksReq) (*blocksAck, error) {
				ack := req.NewAck()
				ack.Text = blocks(t, req.Text)
				return ack, nil
			})
		},
		FilterChat: func(t *user.Turn, req *pb.CLGS_CHAT_REQ) (string, error) {
			switch {
			case req.Text == "buy gold":
				return "", packets.Errorf("SPAM", "no advertising")
			case strings.HasPrefix(req.Text, "blocks "):
				question := new(blocksReq)
				question.Text = req.Text
				ack, err := user.Ask(t, user.Server(t.Shard()), question)
				if err != nil {
					return "", err
				}
				return "", packets.Errorf("BLOCKS", "%s %s", blocks(t, req.Text), ack.Text)
			}
			return strings.ReplaceAll(req.Text, "darn", "****"), nil
		},
	})
}

func blocks(t *user.Turn, question string) string {
	var blocker, other int64
	_, _ = fmt.Sscanf(question, "blocks %d %d", &blocker, &other)
	blocked, err := chat.Blocks(t, blocker, other)
	if err != nil {
		return packets.CodeOf(err)
	}
	return fmt.Sprint(blocked)
}

type (
	blocksReq struct{ pb.GSCL_CHAT_NOT }
	blocksAck struct{ pb.GSCL_CHAT_NOT }
)

func (*blocksReq) NewAck() *blocksAck       { return new(blocksAck) }
func (*blocksReq) PacketInfo() packets.Info { return ct.Info(9000, "GSGS_BLOCKS_REQ") }
func (*blocksAck) PacketInfo() packets.Info { return ct.Info(9001, "GSGS_BLOCKS_ACK") }

func start(t *testing.T, settings ...string) *ct.Local {
	t.Parallel()
	return ct.StartLocal(t, ct.Options{Set: settings})
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func whisper(to, text string) *pb.CLGS_CHAT_REQ {
	return &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: to, Text: text}
}

func TestBlocksAnswersForAnyTwoPlayersAndReadsTheDatabaseOnlyForAnAbsentBlocker(t *testing.T) {
	s := start(t, "database.lock_timeout=10ms")
	ann, bob, pest, judge := s.Login("Ann"), s.Login("Bob"), s.Login("Pest"), s.Login("Judge")
	ask := func(blocker, other int64) string {
		_, err := ct.Try(judge, &pb.CLGS_CHAT_REQ{Text: fmt.Sprint("blocks ", blocker, other)})
		return packets.RefusalOf(err).Message
	}
	ct.Call(ann, &pb.CLGS_BLOCK_REQ{Name: "Pest"})
	ct.Call(bob, &pb.CLGS_BLOCK_REQ{Name: "Pest"})
	ct.Call(bob, &pb.CLGS_LOGOUT_REQ{})
	ct.Call(pest, &pb.CLGS_LOGOUT_REQ{})
	want(t, "an offline blocker", ask(bob.ID, pest.ID), "true true")
	want(t, "the other way round", ask(pest.ID, bob.ID), "false false")
	want(t, "an id that nobody has", ask(-1, pest.ID), "false false")

	// The lock makes each read fail, as a database that is down does.
	locker := s.DB(t)
	if _, err := locker.Exec(t.Context(), `BEGIN; LOCK lamina.blocks`); err != nil {
		t.Fatal(err)
	}
	want(t, "a blocker who is here", ask(ann.ID, pest.ID), "true true")
	want(t, "one that it does not block", ask(ann.ID, bob.ID), "false false")
	want(t, "an offline blocker, with no database", ask(bob.ID, pest.ID), "UNAVAILABLE UNAVAILABLE")
	if _, err := locker.Exec(t.Context(), `ROLLBACK`); err != nil {
		t.Fatal(err)
	}

	ct.Call(ann, &pb.CLGS_UNBLOCK_REQ{Name: "Pest"})
	want(t, "after unblocking", ask(ann.ID, pest.ID), "false false")
}

func TestAMalformedMessageIsRefused(t *testing.T) {
	p := start(t).Login("Clumsy")
	ct.Refused(p, packets.NotFound, whisper("Nobody", "hello"))
	ct.Refused(p, packets.NotFound, whisper(strings.Repeat("x", 600), "hello"))
	ct.Refused(p, packets.BadRequest, whisper("", "hello"))
	ct.Refused(p, packets.BadRequest, &pb.CLGS_CHAT_REQ{Channel: 9, Text: "hello"})
	for _, text := range []string{"", " ", "nul\x00", "\xff", strings.Repeat("x", 1001)} {
		ct.Refused(p, packets.BadRequest, whisper("Clumsy", text))
	}
}

func TestTheGamesFilterRefusesAndRewrites(t *testing.T) {
	s := start(t)
	rude, polite := s.Login("Rude"), s.Login("Polite")
	ct.Refused(rude, "SPAM", whisper("Polite", "buy gold"))
	ct.Call(rude, whisper("Polite", "darn it"))
	want(t, "the text", ct.Push[pb.GSCL_CHAT_NOT](polite).Text, "**** it")
}

func TestChannelsHaveLimits(t *testing.T) {
	p := start(t).Login("Joiner")
	for _, name := range []string{"", "a b", "a/b", "nul\x00", strings.Repeat("x", 33)} {
		ct.Refused(p, packets.BadRequest, &pb.CLGS_CHANNEL_JOIN_REQ{Name: name})
	}
	for i := range 32 {
		ct.Call(p, &pb.CLGS_CHANNEL_JOIN_REQ{Name: fmt.Sprint("c", i)})
	}
	ct.Refused(p, "LIST_FULL", &pb.CLGS_CHANNEL_JOIN_REQ{Name: "more"})
	ct.Refused(p, packets.BadRequest, &pb.CLGS_CHANNEL_HISTORY_REQ{Name: "c0", Limit: 101})
}

func TestHistoryIsPagedBoundedAndPruned(t *testing.T) {
	s := start(t, "chat.history=5")
	writer, reader := s.Login("Writer"), s.Login("Reader")
	// history returns the texts, newest first, with a bar after each page.
	history := func() (texts string) {
		for req := (&pb.CLGS_CHANNEL_HISTORY_REQ{Name: "lore", Limit: 2}); ; {
			page := ct.Call(reader, req)
			for _, m := range page.Messages {
				texts += m.Text
			}
			texts, req.Cursor = texts+"|", page.Cursor
			if page.Cursor == 0 {
				return texts
			}
		}
	}
	ct.Call(writer, &pb.CLGS_CHANNEL_JOIN_REQ{Name: "lore"})
	for i := range 8 {
		ct.Call(writer, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_NAMED, To: "lore", Text: fmt.Sprint(i)})
	}
	ct.Refused(reader, "NOT_IN_CHANNEL", &pb.CLGS_CHANNEL_HISTORY_REQ{Name: "lore"})
	ct.Call(reader, &pb.CLGS_CHANNEL_JOIN_REQ{Name: "lore"})
	want(t, "the history", history(), "76|54|3|")

	s.Exec(t, `UPDATE lamina.channel_messages SET expires = now()`)
	want(t, "the expired history", history(), "|")
	s.Advance(5 * time.Minute)
	want(t, "channels after the server has pruned", s.Int(t, `SELECT count(*) FROM lamina.channels`), 0)
}
