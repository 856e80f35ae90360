package chat

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// whisperPatience outlasts the 3 s in which a silent server is declared dead, and
// the search that follows. So a whisper for one of its players is kept, not refused.
const whisperPatience = 5500 * time.Millisecond

// whisper sends text to a player. It answers only when the player's client has the whisper or
// the database has, so that a crash of either server cannot lose one that was acknowledged.
// The exception is while the database is away.
func (c *chat) whisper(t *user.Turn, to, text string) (*pb.GSCL_CHAT_ACK, error) {
	if to == "" {
		return nil, packets.Errorf(packets.BadRequest, "a whisper needs the name of a player")
	}
	w := &clusterpb.GSGS_WHISPER_NOT{
		Id: builtin.Turn(t).MessageID(), Sender: t.Player(), SenderName: t.Name(), Text: text, SentMs: t.Now().UnixMilli(),
	}
	switch seen, err := builtin.Turn(t).SendWatched(builtin.Address(user.Named(to).From(t.Player()).Within(c.patience)), w); {
	case packets.CodeOf(err) == packets.NotFound:
		// The receiver may be logging in at this moment, and may have read its stored whispers already.
		err := c.store(t, to, w, c.cfg.Inbox, min(c.cfg.InboxPerSender, c.cfg.Inbox), &clusterpb.GSGS_SOCIAL_NOT{})
		return &pb.GSCL_CHAT_ACK{Id: w.Id, Kept: true}, err
	case err != nil:
		return nil, err
	case !seen:
		if err := c.storePushed(t, to, w); err != nil {
			return nil, err
		}
	}
	return &pb.GSCL_CHAT_ACK{Id: w.Id}, nil
}

// storePushed stores a whisper that was pushed to its receiver, and has not been acknowledged.
func (c *chat) storePushed(t *user.Turn, to string, w *clusterpb.GSGS_WHISPER_NOT) error {
	// The receiver's server has applied the limits already.
	switch err := c.store(t, to, w, c.mostStored(), c.mostStored(), &clusterpb.GSGS_WHISPER_STORED_NOT{Id: w.Id}); {
	case err == nil, packets.CodeOf(err) == packets.Replaced:
		return err
	case packets.CodeOf(err) == packets.Unavailable, packets.CodeOf(err) == packets.OutcomeUnknown:
		return nil // Whispers go on without the database. The receiver's server holds this one until it can store it.
	default:
		return packets.Errorf(packets.OutcomeUnknown, "the whisper was sent, but its receiver has not acknowledged it, and it could not be stored")
	}
}

// store keeps a whisper in the database, and then sends the notice to its receiver, if the receiver is online.
func (c *chat) store(t *user.Turn, to string, w *clusterpb.GSGS_WHISPER_NOT, perReceiver, perSender int, notice packets.Packet) error {
	receiver, err := user.Await(t, procs.KeepWhisper{
		SenderID: w.Sender, NameKey: user.NameKey(to), ID: w.Id, Text: w.Text, SentMs: w.SentMs,
		Seconds: c.cfg.KeepFor.Seconds(), PerReceiver: int32(perReceiver), PerPair: int32(perSender),
	})
	if err == nil {
		builtin.Turn(t).NotifyOrNudge(builtin.Address(user.Player(receiver).From(w.Sender).Within(c.patience)), notice)
	}
	return err
}

// mostStored is the limit on a player's stored whispers, for those that came while it was online.
func (c *chat) mostStored() int { return c.cfg.Inbox + maxPending }
