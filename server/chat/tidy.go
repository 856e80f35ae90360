package chat

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// tidyPause is how often an inbox that has work left brings the database into line with it.
const tidyPause = time.Second

func (c *chat) tidyLater(t *user.Turn, in *inbox) {
	if in.timer != nil || len(in.pending) == 0 && len(in.seenRows) == 0 && !in.more {
		return
	}
	in.timer = c.speakers.After(t, tidyPause, func(_ *speaker, t *user.Turn) error {
		in.timer = nil
		defer c.tidyLater(t, in)
		return c.tidy(t, in)
	})
}

// tidy deletes the rows of the whispers that the client has, reads further ones, and stores those that are late.
func (c *chat) tidy(t *user.Turn, in *inbox) error {
	c.pushLostAgain(t, in)
	if err := forgetSeen(t, in); err != nil {
		return err
	}
	in.seenRows = nil
	if all := in.unseen(0); in.more && builtin.Turn(t).Connection().Open && !all.full() {
		c.records.Refresh(t)
	}
	late, err := c.storeUnseen(t, in, t.Now().Add(-tidyPause))
	if err == nil {
		for _, w := range late {
			w.stored = true
		}
	}
	return err
}

// pushLostAgain repeats the whispers whose pushes were dropped before the client resumed.
func (c *chat) pushLostAgain(t *user.Turn, in *inbox) {
	for _, w := range in.pending {
		if w.push.State == session.PushLost {
			t.Push(w.said)
			w.hasRow = w.hasRow || w.push.Reported
			w.push = builtin.Turn(t).WatchPush()
		}
	}
}

// forgetSeen drops the whispers that the client has, and deletes their rows.
func forgetSeen(t *user.Turn, in *inbox) (err error) {
	for _, w := range in.pending {
		if w.seen() && (w.hasRow || w.push.Reported) { // Its sender stores one that was reported as not seen.
			in.noteSeenRow(w.said.Id)
		}
	}
	in.pending = slices.DeleteFunc(in.pending, (*pendingWhisper).seen)
	if len(in.pending) == 0 {
		in.pending = nil // frees the array
	}
	if len(in.seenRows) > 0 {
		_, err = user.Await(t, procs.ForgetWhispers{PlayerID: t.Player(), IDs: in.seenRows})
	}
	return err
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
	carried := c.carried.Of(t)
	carried.IDs = slices.Clone(in.recent)
	for _, w := range in.pending {
		if !w.seen() && !slices.Contains(in.recent, w.said.Id) {
			carried.IDs = append(carried.IDs, w.said.Id)
		}
	}
	if err := forgetSeen(t, in); err != nil {
		return err
	}
	_, err := c.storeUnseen(t, in, t.Now())
	return err
}
