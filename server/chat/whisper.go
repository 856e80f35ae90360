package chat

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/social"
)

// whisperPatience outlasts the 3 s in which a silent server is declared dead, and
// the search that follows. So a whisper for one of its players is kept, not refused.
const whisperPatience = 5500 * time.Millisecond

// whisper sends text to a player. It answers only when the player's client has the whisper or
// the database has, so that a crash of either server cannot lose one that was acknowledged.
func (c *chat) whisper(t *user.Turn, to, text string) (*pb.GSCL_CHAT_ACK, error) {
	if to == "" {
		return nil, packets.Errorf(packets.BadRequest, "a whisper needs the name of a player")
	}
	w := &clusterpb.GSGS_WHISPER_NOT{
		Id: c.layer.MessageID(t), Sender: t.Player(), SenderName: t.Name(), Text: text, SentMs: t.Now().UnixMilli(),
	}
	switch seen, err := c.layer.SendWatched(t, user.Named(to).From(t.Player()).Within(c.patience), w); {
	case packets.CodeOf(err) == packets.NotFound:
		return &pb.GSCL_CHAT_ACK{Id: w.Id, Kept: true}, c.store(t, to, w, c.cfg.Inbox, min(c.cfg.InboxPerSender, c.cfg.Inbox))
	case err != nil:
		return nil, err
	case !seen:
		// The receiver's server has applied the limits already. It also holds the whisper until
		// it can store it, so whispers go on if this write fails because the database is away.
		_ = c.store(t, to, w, c.mostStored(), c.mostStored())
	}
	return &pb.GSCL_CHAT_ACK{Id: w.Id}, nil
}

// store keeps a whisper in the database, and has its receiver's server look for it.
func (c *chat) store(t *user.Turn, to string, w *clusterpb.GSGS_WHISPER_NOT, perReceiver, perSender int) error {
	receiver, err := user.Await(t, procs.KeepWhisper{
		SenderID: w.Sender, NameKey: user.NameKey(to), ID: w.Id, Text: w.Text, SentMs: w.SentMs,
		Seconds: c.cfg.KeepFor.Seconds(), PerReceiver: int32(perReceiver), PerPair: int32(perSender),
	})
	if err == nil {
		social.Nudge(t, receiver)
	}
	return err
}

// mostStored is the limit on a player's stored whispers, for those that came while it was online.
func (c *chat) mostStored() int { return c.cfg.Inbox + maxPending }
