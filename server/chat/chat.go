// Package chat is world, whisper, party, room and channel chat, and blocking. Messages
// go from server to server, and the center's loop has no part in them. The
// database keeps whispers for those who are offline, and channels' history.
//
// All of it runs in the user layer's turns.
package chat

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/social"
	"github.com/lamina-mmo/lamina/server/party"
)

const (
	prunePause = 5 * time.Minute
	pruneBatch = 1000
	// broadcastBytes is how much text a player may send to the world, a room or a channel, for each message that
	// its rate allows. Every listener gets those bytes, so long messages must be fewer.
	broadcastBytes = 256
)

// A Filter sees each message before anybody else does, in the sender's turn. It
// returns the text to send, or an error that refuses the request.
type Filter func(t *user.Turn, req *pb.CLGS_CHAT_REQ) (text string, err error)

// Outlets lets features that are added later deliver their own channels' messages on one shard.
// It is for the code that assembles a server.
type Outlets struct {
	// Room passes a checked message to the room of the turn's player. It is nil if the game has no rooms.
	Room func(t *user.Turn, text string) error
}

// chat is the feature on one shard.
type chat struct {
	outlets  Outlets
	cfg      settings.Chat
	patience time.Duration // of a whisper
	filter   Filter
	shard    *engine.Shard
	records  *social.Records
	// speakers has no load function, so whispers never wait for the database, not even after a panic.
	speakers      *user.Feature[speaker]
	inboxes       *user.Feature[inbox]
	carried       *user.SessionState[carriedWhispers]
	broadcastText *user.Rate // in bytes
	worldChat     *user.Rate // the slow mode
}

type speaker struct{}

// Register adds the feature. It is for the code that assembles a server. filter may be nil.
func Register(shard *engine.Shard, records *social.Records, s settings.Settings, filter Filter) *Outlets {
	r := builtin.Registry(shard)
	c := &chat{cfg: s.Chat, patience: max(s.Cluster.RequestTimeout, whisperPatience), filter: filter, shard: shard, records: records}
	c.broadcastText = user.NewRate(r, "text for world chat and channels", float64(broadcastBytes*s.Chat.PerSecond), broadcastBytes*s.Chat.Burst)
	perSecond := 0.0
	if s.Chat.WorldPause > 0 {
		perSecond = 1 / s.Chat.WorldPause.Seconds()
	}
	c.worldChat = user.NewRate(r, "messages in world chat", perSecond, 1)
	c.speakers = user.NewFeature[speaker](r, nil)
	c.inboxes = user.NewFeature(r, c.loadInbox)
	c.carried = user.NewSessionState[carriedWhispers](r, "lamina.whispers")
	c.speakers.OnLeave(c.closeInbox)
	records.Skip = func(t *user.Turn) []int64 { return c.inboxes.Of(t).stored() }
	records.OnRead(applyBlocks)
	records.OnRead(applyChannels)
	records.OnRead(c.deliverKept)
	user.ReceiveNow(c.speakers, c.whispered)
	engine.Screen(shard, c.screen)
	user.Receive(c.speakers, c.whisperStored)
	user.HandleFunc(r, c.say)
	user.HandleFunc(r, c.join)
	user.HandleFunc(r, c.leave)
	user.HandleFunc(r, c.listChannels)
	user.HandleFunc(r, c.history)
	user.HandleFunc(r, c.block)
	user.HandleFunc(r, c.unblock)
	user.HandleFunc(r, c.listBlocks)
	r.Every(prunePause, func(t *user.Turn) error { return builtin.Prune(t, procs.PruneChat{Most: pruneBatch}) })
	return &c.outlets
}

func (c *chat) say(t *user.Turn, req *pb.CLGS_CHAT_REQ) (*pb.GSCL_CHAT_ACK, error) {
	text, err := c.admit(t, req)
	if err != nil {
		return nil, err
	}
	said := &pb.GSCL_CHAT_NOT{Channel: req.Channel, From: t.Name(), Text: text}
	switch req.Channel {
	case pb.Channel_WORLD:
		return req.NewAck(), c.tellWorld(t, said)
	case pb.Channel_WHISPER:
		return c.whisper(t, req.To, text)
	case pb.Channel_PARTY:
		return req.NewAck(), party.Send(t, said)
	case pb.Channel_ROOM:
		return req.NewAck(), c.tellRoom(t, text)
	case pb.Channel_NAMED:
		return c.tellChannel(t, req.To, said)
	default:
		return nil, packets.Errorf(packets.BadRequest, "there is no chat channel %d", req.Channel)
	}
}

// Admit puts what the turn's player says in a game's own kind of chat through the
// checks of every message: its form, mutes, the rate limit and the [Filter], which
// sees no channel. It returns the text to send. For blocks to hold, send that
// [user.Address.From] the player.
func Admit(t *user.Turn, text string) (string, error) {
	return user.StateIn[inbox](t).chat.admit(t, &pb.CLGS_CHAT_REQ{Text: text})
}

// admit returns the text that may be sent.
func (c *chat) admit(t *user.Turn, req *pb.CLGS_CHAT_REQ) (string, error) {
	if err := check(req.Text, c.cfg.MaxLength); err != nil {
		return "", err
	}
	if err := c.records.CheckMute(t); err != nil {
		return "", err
	}
	if err := c.records.Pace(t); err != nil || c.filter == nil {
		return req.Text, err
	}
	text, err := c.filter(t, req)
	if err != nil {
		return "", err
	}
	return text, check(text, c.cfg.MaxLength)
}

func (c *chat) tellWorld(t *user.Turn, said *pb.GSCL_CHAT_NOT) error {
	if err := c.worldChat.Take(t, 1); err != nil {
		return err
	}
	if err := c.broadcastText.Take(t, len(said.Text)); err != nil {
		return err
	}
	user.Notify(t, user.Everyone().From(t.Player()), said)
	return nil
}

func (c *chat) tellRoom(t *user.Turn, text string) error {
	if c.outlets.Room == nil {
		return packets.Errorf("NOT_IN_ROOM", "this game has no rooms")
	}
	if err := c.broadcastText.Take(t, len(text)); err != nil {
		return err
	}
	return c.outlets.Room(t, text)
}

// maxAnnouncement is the most characters in an announcement.
const maxAnnouncement = 16000

// Announce tells every player in the cluster something, in the world channel and
// under no name.
func Announce(t *user.Turn, text string) error {
	if err := checkForm(text, maxAnnouncement); err != nil {
		return err
	}
	user.Notify(t, user.Everyone(), &pb.GSCL_CHAT_NOT{Channel: pb.Channel_WORLD, Text: text})
	return nil
}
