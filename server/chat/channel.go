package chat

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/social"
)

const (
	maxChannels    = 32 // that one player is in
	maxChannelName = 32

	defaultPage = 50
	maxPage     = 100
	// pageBytes is the amount of text at which a page of history ends early.
	pageBytes = 32 << 10

	// channelPrefix keeps players out of the channels that a game makes for itself.
	channelPrefix = "chat/"
)

// channelKey returns the one spelling of a channel's name.
func channelKey(name string) (string, error) {
	key := user.NameKey(name)
	foreign := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && r != '-' && r != '_' }
	if key == "" || utf8.RuneCountInString(key) > maxChannelName || strings.ContainsFunc(key, foreign) {
		return "", packets.Errorf(packets.BadRequest, "a channel's name is 1 to %d letters, digits, - or _", maxChannelName)
	}
	return key, nil
}

// joined is channelKey for a channel that the turn's player must be in.
func (c *chat) joined(t *user.Turn, name string) (string, error) {
	key, err := channelKey(name)
	if err == nil && !slices.Contains(c.records.Of(t).Channels, key) {
		return "", packets.Errorf("NOT_IN_CHANNEL", "join %s first", key)
	}
	return key, err
}

func applyChannels(t *user.Turn, before, after *procs.Social) {
	if before != nil {
		for _, key := range before.Channels {
			t.Part(channelPrefix + key)
		}
	}
	for _, key := range after.Channels {
		t.Join(channelPrefix + key)
	}
}

func (c *chat) join(t *user.Turn, req *pb.CLGS_CHANNEL_JOIN_REQ) (*pb.GSCL_CHANNEL_JOIN_ACK, error) {
	key, err := channelKey(req.Name)
	if err == nil {
		_, err = social.Change(t, c.records, procs.JoinChannel{PlayerID: t.Player(), Channel: key, Most: maxChannels})
	}
	return &pb.GSCL_CHANNEL_JOIN_ACK{Name: key}, err
}

func (c *chat) leave(t *user.Turn, req *pb.CLGS_CHANNEL_LEAVE_REQ) (*pb.GSCL_CHANNEL_LEAVE_ACK, error) {
	key, err := channelKey(req.Name)
	if err == nil {
		_, err = social.Change(t, c.records, procs.LeaveChannel{PlayerID: t.Player(), Channel: key})
	}
	return req.NewAck(), err
}

func (c *chat) listChannels(t *user.Turn, _ *pb.CLGS_CHANNEL_LIST_REQ) (*pb.GSCL_CHANNEL_LIST_ACK, error) {
	return &pb.GSCL_CHANNEL_LIST_ACK{Names: c.records.Of(t).Channels}, nil
}

// tellChannel stores first, so that whoever joins too late to hear a message finds
// it in the history. If the database is away, the message goes out all the same.
func (c *chat) tellChannel(t *user.Turn, name string, said *pb.GSCL_CHAT_NOT) (*pb.GSCL_CHAT_ACK, error) {
	key, err := c.joined(t, name)
	if err == nil {
		err = c.broadcastText.Take(t, len(said.Text))
	}
	if err != nil {
		return nil, err
	}
	said.To, said.Id, said.SentMs = key, builtin.Turn(t).MessageID(), t.Now().UnixMilli()
	_, err = user.Await(t, procs.RecordMessage{
		SenderID: t.Player(), Channel: key, ID: said.Id, Text: said.Text, SentMs: said.SentMs,
		Seconds: c.cfg.KeepFor.Seconds(), Most: int32(c.cfg.History),
	})
	if code := packets.CodeOf(err); err != nil && code != packets.Unavailable && code != packets.OutcomeUnknown {
		return nil, err
	}
	user.Notify(t, user.Channel(channelPrefix+key).From(t.Player()), said)
	return &pb.GSCL_CHAT_ACK{Id: said.Id, Kept: err == nil}, nil
}

func (c *chat) history(t *user.Turn, req *pb.CLGS_CHANNEL_HISTORY_REQ) (*pb.GSCL_CHANNEL_HISTORY_ACK, error) {
	key, err := c.joined(t, req.Name)
	if err != nil {
		return nil, err
	}
	if req.Limit > maxPage || req.Cursor < 0 {
		return nil, packets.Errorf(packets.BadRequest, "a page has at most %d messages, and a cursor is not negative", maxPage)
	}
	limit := int(cmp.Or(req.Limit, defaultPage))
	// One row more tells whether there is another page.
	rows, err := user.Await(t, procs.ChannelHistory{
		PlayerID: t.Player(), Channel: key, Before: cmp.Or(req.Cursor, math.MaxInt64), Most: int32(limit + 1),
	})
	page, size := req.NewAck(), 0
	for i, m := range rows {
		if i == limit || size >= pageBytes {
			page.Cursor = rows[i-1].Position
			break
		}
		size += len(m.Text)
		page.Messages = append(page.Messages, &pb.GSCL_CHAT_NOT{
			Channel: pb.Channel_NAMED, To: key, From: m.Sender, Text: m.Text, Id: m.ID, SentMs: m.SentMs,
		})
	}
	return page, err
}
