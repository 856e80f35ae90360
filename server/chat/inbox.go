package chat

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/assembly"
	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// forgetPause is how long a whisper's row outlasts its push, which a server
	// that dies may not have sent yet.
	forgetPause = time.Second
	// maxRecent bounds the ids that an inbox remembers.
	maxRecent = 128
)

// An inbox follows a player's whispers until they have left on a connection.
type inbox struct {
	chat   *chat // by which Admit finds it from a turn
	open   []pushed
	recent []int64 // ids, so that a resend is not shown both live and from the database
	timer  *user.Timer
}

// A pushed is a whisper that has a row to delete, or may yet need one.
type pushed struct {
	id         int64
	live       *clusterpb.GSGS_WHISPER_NOT // nil if it has a row
	connection int                         // the one of this stay that carries it
}

// loadInbox keeps what there is, as none of it is a copy of the database.
func (c *chat) loadInbox(t *user.Turn) (*inbox, error) {
	if in := user.StateOf(c.layer, c.inboxes, t.Player()); in != nil {
		return in, nil
	}
	return &inbox{chat: c}, nil
}

// stored returns the ids of the rows that have been pushed and not yet deleted.
func (in *inbox) stored() (ids []int64) {
	for _, p := range in.open {
		if p.live == nil {
			ids = append(ids, p.id)
		}
	}
	return ids
}

// show pushes a whisper, unless it has been pushed lately.
func (in *inbox) show(t *user.Turn, said *pb.GSCL_CHAT_NOT) (shown bool) {
	if slices.Contains(in.recent, said.Id) {
		return false
	}
	in.recent = append(in.recent[max(0, len(in.recent)+1-maxRecent):], said.Id)
	said.Channel = pb.Channel_WHISPER
	t.Push(said)
	return true
}

func (c *chat) whispered(_ *speaker, t *user.Turn, w *clusterpb.GSGS_WHISPER_NOT) error {
	if slices.Contains(c.records.Of(t).Blocked, w.Sender) {
		return nil // it came during the load, before the layer knew whom to ignore
	}
	in, conn := c.inboxes.Of(t), c.layer.Connection(t)
	shown := in.show(t, &pb.GSCL_CHAT_NOT{From: w.SenderName, Text: w.Text, Id: w.Id, SentMs: w.SentMs})
	if shown && !conn.Open {
		in.open = slices.DeleteFunc(in.open, func(p pushed) bool { return p.live != nil && p.connection <= conn.Count })
		if len(in.open) < c.cfg.Inbox {
			in.open = append(in.open, pushed{id: w.Id, live: w, connection: conn.Count + 1})
		}
	}
	return nil
}

// deliverKept pushes the whispers that a read has found. At login that is during
// the load, so they come before any live one.
func (c *chat) deliverKept(t *user.Turn, _, record *procs.Social) {
	if len(record.Whispers) == 0 {
		return
	}
	in, conn := c.inboxes.Of(t), c.layer.Connection(t)
	connection := conn.Count
	if !conn.Open {
		connection++
	}
	for _, w := range record.Whispers {
		// One that the last server pushed may have come along with the player.
		if !conn.Unbroken || w.PushedTo != c.layer.Login(t).First {
			in.show(t, &pb.GSCL_CHAT_NOT{From: w.Sender, Text: w.Text, Id: w.ID, SentMs: w.SentMs, Kept: true})
		}
		in.open = append(in.open, pushed{id: w.ID, connection: connection})
	}
	c.tidyLater(t, in)
}

func (c *chat) tidyLater(t *user.Turn, in *inbox) {
	in.timer.Stop()
	in.timer = c.speakers.After(t, forgetPause, func(_ *speaker, t *user.Turn) error {
		err := c.forgetSent(t, in)
		if len(in.stored()) > 0 {
			c.tidyLater(t, in)
		} else {
			c.records.Refresh(t) // a read holds only so many
		}
		return err
	})
}

// forgetSent deletes the rows of the whispers that have left on a connection.
func (c *chat) forgetSent(t *user.Turn, in *inbox) error {
	ids := in.sent(c.layer.Connection(t))
	if len(ids) == 0 {
		return nil
	}
	_, err := user.Await(t, procs.ForgetWhispers{PlayerID: t.Player(), IDs: ids})
	if err == nil {
		in.open = slices.DeleteFunc(in.open, func(p pushed) bool { return slices.Contains(ids, p.id) })
	}
	return err
}

// sent returns the ids of the rows whose pushes have left on a connection.
func (in *inbox) sent(conn assembly.Connection) (ids []int64) {
	for _, p := range in.open {
		if p.live == nil && p.connection <= conn.Count {
			ids = append(ids, p.id)
		}
	}
	return ids
}

// closeInbox stores what no connection has carried. It may run again, and must
// then make the same writes, so it leaves the inbox as it is.
func (c *chat) closeInbox(_ *speaker, t *user.Turn) error {
	in, conn := c.inboxes.Of(t), c.layer.Connection(t)
	if ids := in.sent(conn); len(ids) > 0 {
		if _, err := user.Await(t, procs.ForgetWhispers{PlayerID: t.Player(), IDs: ids}); err != nil {
			return err
		}
	}
	back := procs.PutBackWhispers{
		PlayerID: t.Player(), Login: c.layer.Login(t).First, Seconds: c.cfg.KeepFor.Seconds(), PerReceiver: int32(c.cfg.Inbox),
	}
	for _, p := range in.open {
		if p.connection > conn.Count {
			back.IDs, back.Senders = append(back.IDs, p.id), append(back.Senders, p.live.GetSender())
			back.Texts, back.Times = append(back.Texts, p.live.GetText()), append(back.Times, p.live.GetSentMs())
		}
	}
	if len(back.IDs) == 0 {
		return nil
	}
	_, err := user.Await(t, back)
	return err
}
