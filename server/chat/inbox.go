package chat

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/assembly"
	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A whisper is kept until its receiver's client has acknowledged the push. A live one starts
// in memory. If the acknowledgement does not come at once, the sender's server stores the
// whisper. If that has failed, the inbox stores it a second later, or when the player leaves.

const (
	// tidyPause is how often an inbox with pending whispers looks at them.
	tidyPause = time.Second
	// maxRecent bounds the ids that an inbox remembers.
	maxRecent = 128
	// One player can have so many pending whispers, and so many bytes of them.
	maxPending      = 4096
	maxPendingBytes = 4 << 20

	// carriedName is the name under which a moving player takes along the ids of its latest whispers.
	carriedName = "whispers"
)

var errTooManyPending = packets.Errorf("INBOX_FULL", "too many whispers wait for this player already")

// An inbox follows a player's whispers until its client has them.
type inbox struct {
	chat    *chat // by which Admit finds it from a turn
	pending []*pendingWhisper
	recent  []int64 // ids, so that a resend is not shown both live and from the database
	carried []int64 // ids of whispers that the player's last server has pushed
	more    bool    // the last read found whispers, and a read returns only so many
	timer   *user.Timer
}

// A pendingWhisper was pushed to the client and is not yet acknowledged, or still has a row to delete.
type pendingWhisper struct {
	said   *pb.GSCL_CHAT_NOT
	sender int64 // 0 if it was read from the database
	push   *user.WatchedPush
	since  time.Time
	hasRow bool // or may have, after a write whose outcome is unknown
	stored bool // it is known to have one
}

func (w *pendingWhisper) seen() bool { return w.push.State == assembly.PushSeen }

// loadInbox keeps what there is, as none of it is a copy of the database.
func (c *chat) loadInbox(t *user.Turn) (*inbox, error) {
	if in := user.StateOf(c.layer, c.inboxes, t.Player()); in != nil {
		in.timer.Stop() // a panic may have stopped it already
		in.timer = nil
		c.tidyLater(t, in)
		return in, nil
	}
	in := &inbox{chat: c}
	if ids, _ := c.layer.Unpack(t, carriedName); c.layer.Connection(t).Unbroken {
		for id := range slices.Chunk(ids, 8) {
			in.carried = append(in.carried, int64(binary.BigEndian.Uint64(id)))
		}
	}
	return in, nil
}

// stored returns the ids of the rows that have been pushed and not yet deleted.
func (in *inbox) stored() (ids []int64) {
	for _, w := range in.pending {
		if w.hasRow {
			ids = append(ids, w.said.Id)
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
	t.Push(said)
	return true
}

// follow keeps a whisper until the client has acknowledged the player's latest push.
func (c *chat) follow(t *user.Turn, in *inbox, w *pendingWhisper) {
	w.push, w.since = c.layer.WatchPush(t), t.Now()
	in.pending = append(in.pending, w)
	c.tidyLater(t, in)
}

// screen refuses a live whisper that could not be kept, before its sender is told that it has
// arrived. For a player whose connection has dropped, the limits are those for one who is offline.
func (c *chat) screen(player int64, next *clusterpb.GSGS_WHISPER_NOT) error {
	in := user.StateOf(c.layer, c.inboxes, player)
	if in == nil {
		return nil
	}
	count, bytes, fromSender := in.unseen(next.Sender)
	if stay, _ := c.layer.Stay(player); !stay.Connected && (count >= c.cfg.Inbox || fromSender >= c.cfg.InboxPerSender) {
		return errTooManyPending
	}
	if count >= maxPending || bytes >= maxPendingBytes {
		return errTooManyPending
	}
	return nil
}

// unseen counts the whispers that the client has not acknowledged, their bytes, and the live ones of one sender.
func (in *inbox) unseen(sender int64) (count, bytes, fromSender int) {
	for _, w := range in.pending {
		if w.seen() {
			continue
		}
		count, bytes = count+1, bytes+len(w.said.Text)
		if w.sender == sender {
			fromSender++
		}
	}
	return count, bytes, fromSender
}

func (c *chat) whispered(_ *speaker, t *user.Turn, w *clusterpb.GSGS_WHISPER_NOT) error {
	if slices.Contains(c.records.Of(t).Blocked, w.Sender) {
		return nil // it came during the load, before the layer knew whom to ignore
	}
	said := &pb.GSCL_CHAT_NOT{Channel: pb.Channel_WHISPER, From: w.SenderName, Text: w.Text, Id: w.Id, SentMs: w.SentMs}
	if in := c.inboxes.Of(t); in.show(t, said) {
		c.follow(t, in, &pendingWhisper{said: said, sender: w.Sender})
	}
	return nil
}

// whisperStored learns of a whisper's row. It reads the database only for a whisper that it does not know.
func (c *chat) whisperStored(_ *speaker, t *user.Turn, row *clusterpb.GSGS_WHISPER_STORED_NOT) error {
	switch in := c.inboxes.Of(t); {
	case in.noteRow(row.Id):
	case slices.Contains(in.recent, row.Id): // It is no longer pending, so the client has it, and only its row is left.
		seen := &user.WatchedPush{State: assembly.PushSeen}
		in.pending = append(in.pending, &pendingWhisper{said: &pb.GSCL_CHAT_NOT{Id: row.Id}, push: seen, hasRow: true, stored: true})
		c.tidyLater(t, in)
	default:
		c.records.Refresh(t)
	}
	return nil
}

// noteRow notes that a whisper is stored, and reports whether it is a pending one.
func (in *inbox) noteRow(id int64) bool {
	i := slices.IndexFunc(in.pending, func(w *pendingWhisper) bool { return w.said.Id == id })
	if i >= 0 {
		in.pending[i].hasRow, in.pending[i].stored = true, true
	}
	return i >= 0
}

// deliverKept pushes the whispers that a read has found. At login that is during
// the load, so they come before any live one.
func (c *chat) deliverKept(t *user.Turn, _, record *procs.Social) {
	in := c.inboxes.Of(t)
	in.more = len(record.Whispers) > 0
	for _, w := range record.Whispers {
		if in.noteRow(w.ID) {
			continue
		}
		said := &pb.GSCL_CHAT_NOT{Channel: pb.Channel_WHISPER, From: w.Sender, Text: w.Text, Id: w.ID, SentMs: w.SentMs, Kept: true}
		if !slices.Contains(in.carried, w.ID) {
			in.show(t, said)
		}
		c.follow(t, in, &pendingWhisper{said: said, hasRow: true, stored: true})
	}
	c.tidyLater(t, in)
}

func (c *chat) tidyLater(t *user.Turn, in *inbox) {
	if in.timer != nil || len(in.pending) == 0 && !in.more {
		return
	}
	in.timer = c.speakers.After(t, tidyPause, func(_ *speaker, t *user.Turn) error {
		in.timer = nil
		defer c.tidyLater(t, in)
		c.pushLostAgain(t, in)
		seen, err := c.forgetSeen(t, in)
		if err != nil {
			return err
		}
		if in.pending = slices.DeleteFunc(in.pending, func(w *pendingWhisper) bool { return slices.Contains(seen, w) }); len(in.pending) == 0 {
			in.pending = nil
		}
		if count, bytes, _ := in.unseen(0); in.more && c.layer.Connection(t).Open && count < maxPending && bytes < maxPendingBytes {
			c.records.Refresh(t)
		}
		late, err := c.storeUnseen(t, in, t.Now().Add(-tidyPause))
		if err == nil {
			for _, w := range late {
				w.stored = true
			}
		}
		return err
	})
}

// pushLostAgain repeats the whispers whose pushes were dropped before the client resumed.
func (c *chat) pushLostAgain(t *user.Turn, in *inbox) {
	for _, w := range in.pending {
		if w.push.State == assembly.PushLost {
			t.Push(w.said)
			w.hasRow = w.hasRow || w.push.Reported
			w.push = c.layer.WatchPush(t)
		}
	}
}

// forgetSeen deletes the rows of the whispers that the client has, and returns those whispers.
func (c *chat) forgetSeen(t *user.Turn, in *inbox) (seen []*pendingWhisper, err error) {
	forget := procs.ForgetWhispers{PlayerID: t.Player()}
	for _, w := range in.pending {
		if w.seen() {
			seen = append(seen, w)
		}
		if w.seen() && (w.hasRow || w.push.Reported) { // Its sender stores one that was reported as not seen.
			forget.IDs = append(forget.IDs, w.said.Id)
		}
	}
	if len(forget.IDs) > 0 {
		_, err = user.Await(t, forget)
	}
	return seen, err
}

// storeUnseen stores the live whispers that have been pending since the given time or longer, and returns them.
func (c *chat) storeUnseen(t *user.Turn, in *inbox, since time.Time) (late []*pendingWhisper, err error) {
	// Their senders have been told that they arrived, so they may exceed chat.inbox.
	back := procs.PutBackWhispers{PlayerID: t.Player(), Seconds: c.cfg.KeepFor.Seconds(), PerReceiver: int32(c.mostStored())}
	for _, w := range in.pending {
		if !w.stored && !w.seen() && !w.since.After(since) && !slices.Contains(c.records.Of(t).Blocked, w.sender) {
			late, w.hasRow = append(late, w), true
			back.IDs, back.Senders = append(back.IDs, w.said.Id), append(back.Senders, w.sender)
			back.Texts, back.Times = append(back.Texts, w.said.Text), append(back.Times, w.said.SentMs)
		}
	}
	if len(late) > 0 {
		_, err = user.Await(t, back)
	}
	return late, err
}

// closeInbox stores what the client has not acknowledged. It may run again, and then makes the same writes.
func (c *chat) closeInbox(_ *speaker, t *user.Turn) error {
	in := c.inboxes.Of(t)
	c.pushLostAgain(t, in)
	// A recent whisper goes along even if the client has it, as its sender may have stored it meanwhile.
	var carried []byte
	for _, id := range in.recent {
		carried = binary.BigEndian.AppendUint64(carried, uint64(id))
	}
	for _, w := range in.pending {
		if !w.seen() && !slices.Contains(in.recent, w.said.Id) {
			carried = binary.BigEndian.AppendUint64(carried, uint64(w.said.Id))
		}
	}
	if len(carried) > 0 {
		c.layer.Pack(t, carriedName, carried)
	}
	if _, err := c.forgetSeen(t, in); err != nil {
		return err
	}
	_, err := c.storeUnseen(t, in, t.Now())
	return err
}
