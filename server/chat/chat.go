// Package chat is world, whisper and party chat. Messages go from server to
// server; neither the center's loop nor the database has a part in them.
//
// All of it runs in the user layer's turns.
package chat

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/party"
)

// Config holds the feature's settings.
type Config struct {
	MaxLength int // of a message, in characters
}

// Register adds the feature.
func Register(r *user.Registry, cfg Config) {
	user.Handle(user.NewFeature[struct{}](r, nil), func(_ *struct{}, t *user.Turn, req *pb.CLGS_CHAT_REQ) (*pb.GSCL_CHAT_ACK, error) {
		return &pb.GSCL_CHAT_ACK{}, cfg.say(t, req)
	})
}

func (cfg Config) say(t *user.Turn, req *pb.CLGS_CHAT_REQ) error {
	if err := check(req.Text, cfg.MaxLength); err != nil {
		return err
	}
	said := &pb.GSCL_CHAT_NOT{Channel: req.Channel, From: t.Name(), Text: req.Text}
	switch req.Channel {
	case pb.Channel_WORLD:
		user.Notify(t, user.Everyone().From(t.Player()), said)
		return nil
	case pb.Channel_WHISPER:
		if req.To == "" {
			return packets.Errorf(packets.BadRequest, "a whisper needs the name of a player")
		}
		return user.Send(t, user.Named(req.To).From(t.Player()), said)
	case pb.Channel_PARTY:
		return party.Send(t, said)
	default:
		return packets.Errorf(packets.BadRequest, "there is no chat channel %d", req.Channel)
	}
}

// maxAnnouncement is the most characters in an announcement.
const maxAnnouncement = 16000

// Announce tells every player in the cluster something, in the world channel and
// under no name.
func Announce(t *user.Turn, text string) error {
	if err := check(text, maxAnnouncement); err != nil {
		return err
	}
	user.Notify(t, user.Everyone(), &pb.GSCL_CHAT_NOT{Channel: pb.Channel_WORLD, Text: text})
	return nil
}

func check(text string, maxLength int) error {
	control := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	switch n := utf8.RuneCountInString(text); {
	case strings.TrimSpace(text) == "":
		return packets.Errorf(packets.BadRequest, "the message is empty")
	case n > maxLength:
		return packets.Errorf(packets.BadRequest, "a message has at most %d characters, not %d", maxLength, n)
	case !utf8.ValidString(text):
		return packets.Errorf(packets.BadRequest, "the message is not valid UTF-8")
	case strings.ContainsFunc(text, control):
		return packets.Errorf(packets.BadRequest, "the message holds a control character")
	}
	return nil
}
