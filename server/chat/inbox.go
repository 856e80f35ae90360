package chat

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A whisper is kept until its receiver's client has acknowledged the push. A live one starts
// in memory. If the acknowledgement does not come at once, the sender's server stores the
// whisper. If that has failed, the inbox stores it a second later, or when the player leaves.

const (
	// A client that has not acknowledged a whisper after silentAfter is treated as one that has dropped.
	silentAfter = 5 * time.Second
	// maxRecent bounds the ids that an inbox remembers.
	maxRecent = 128
	// One player can have so many pending whispers, and so many bytes of them.
	maxPending      = 4096
	maxPendingBytes = 4 << 20
)

var errTooManyPending = packets.Errorf("INBOX_FULL", "too many whispers wait for this player already")

// An inbox follows a player's whispers until its client has them.
type inbox struct {
	chat     *chat // lets Admit find the feature from a turn
	pending  []*pendingWhisper
	seenRows []int64 // ids of whispers that the client has, and whose rows are yet to be deleted
	recent   []int64 // ids, so that a resend is not shown both live and from the database
	carried  []int64 // ids of whispers that the player's last server has pushed
	more     bool    // the last read found whispers, and a read returns only so many
	timer    *user.Timer
}

// carriedWhispers tells a moving player's next server which whispers have been pushed already.
type carriedWhispers struct{ IDs []int64 }

// A pendingWhisper was pushed to the client and was not yet acknowledged when the inbox last looked.
type pendingWhisper struct {
	said   *pb.GSCL_CHAT_NOT
	sender int64 // 0 if it was read from the database
	push   *session.WatchedPush
	since  time.Time
	hasRow bool // or may have, after a write whose outcome is unknown
	stored bool // it is known to have one
}

func (w *pendingWhisper) seen() bool { return w.push.State == session.PushSeen }

// loadInbox keeps what there is, as none of it is a copy of the database.
func (c *chat) loadInbox(t *user.Turn) (*inbox, error) {
	if in := c.inboxes.Peek(t.Player()); in != nil {
		in.timer.Stop() // a panic may have stopped it already
		in.timer = nil
		c.tidyLater(t, in)
		return in, nil
	}
	in := &inbox{chat: c}
	if arrival := builtin.Turn(t).Connection().Arrival; arrival.Replayed && !arrival.Doubtful {
		in.carried = c.carried.Of(t).IDs
	}
	return in, nil
}

// stored returns the ids of the rows that have been pushed and not yet deleted.
func (in *inbox) stored() []int64 {
	ids := slices.Clone(in.seenRows)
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
	w.push, w.since = builtin.Turn(t).WatchPush(), t.Now()
	in.pending = append(in.pending, w)
	c.tidyLater(t, in)
}

// screen refuses a live whisper that could not be kept, before its sender is told that it has arrived.
// For a player whose connection has dropped or is silent, the limits are those for one who is offline.
func (c *chat) screen(now time.Time, player int64, next *clusterpb.GSGS_WHISPER_NOT) error {
	in := c.inboxes.Peek(player)
	if in == nil {
		return nil
	}
	all := in.unseen(next.Sender)
	receiver, _ := c.shard.Players.Get(player)
	away := !receiver.Connected || all.count > 0 && now.Sub(all.since) >= silentAfter
	if all.full() || away && (all.count >= c.cfg.Inbox || all.fromSender >= c.cfg.InboxPerSender) {
		return errTooManyPending
	}
	return nil
}

// A backlog sums up the whispers that a client has not acknowledged.
type backlog struct {
	count, bytes int
	fromSender   int       // live ones of one sender
	since        time.Time // when the oldest was pushed
}

func (b backlog) full() bool { return b.count >= maxPending || b.bytes >= maxPendingBytes }

func (in *inbox) unseen(sender int64) (all backlog) {
	for _, w := range in.pending {
		if w.seen() {
			continue
		}
		if all.count == 0 {
			all.since = w.since
		}
		all.count, all.bytes = all.count+1, all.bytes+len(w.said.Text)
		if w.sender == sender {
			all.fromSender++
		}
	}
	return all
}

func (c *chat) whispered(_ *speaker, t *user.Turn, w *clusterpb.GSGS_WHISPER_NOT) error {
	if slices.Contains(c.records.Of(t).Blocked, w.Sender) {
		return nil // it came during the load, before the shard knew whom to ignore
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
		in.noteSeenRow(row.Id)
		c.tidyLater(t, in)
	default:
		c.records.Refresh(t)
	}
	return nil
}

// noteSeenRow notes a row to delete. In a long outage it forgets the oldest, whose whisper may then come again.
func (in *inbox) noteSeenRow(id int64) {
	in.seenRows = append(in.seenRows[max(0, len(in.seenRows)+1-maxPending):], id)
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
