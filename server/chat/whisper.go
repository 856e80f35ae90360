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

// whisper sends text to a player, or keeps it if the player is offline.
func (c *chat) whisper(t *user.Turn, to, text string) (*pb.GSCL_CHAT_ACK, error) {
	if to == "" {
		return nil, packets.Errorf(packets.BadRequest, "a whisper needs the name of a player")
	}
	w := &clusterpb.GSGS_WHISPER_NOT{
		Id: c.layer.MessageID(t), Sender: t.Player(), SenderName: t.Name(), Text: text, SentMs: t.Now().UnixMilli(),
	}
	err := user.Send(t, user.Named(to).From(t.Player()).Within(c.patience), w)
	if c.layer.MayHaveArrived(err) { // and then its receiver's server may have stored it
		return nil, packets.Errorf(packets.OutcomeUnknown, "the receiver's server has not said whether it has the whisper")
	}
	if packets.CodeOf(err) != packets.NotFound {
		return &pb.GSCL_CHAT_ACK{Id: w.Id}, err
	}
	receiver, err := user.Await(t, procs.KeepWhisper{
		SenderID: w.Sender, NameKey: user.NameKey(to), ID: w.Id, Text: text, SentMs: w.SentMs,
		Seconds: c.cfg.KeepFor.Seconds(), PerReceiver: int32(c.cfg.Inbox), PerPair: int32(min(c.cfg.InboxPerSender, c.cfg.Inbox)),
	})
	if err != nil {
		return nil, err
	}
	social.Nudge(t, receiver)
	return &pb.GSCL_CHAT_ACK{Id: w.Id, Kept: true}, nil
}
