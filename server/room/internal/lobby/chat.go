package lobby

import (
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Say passes a message that chat has checked to the room of the turn's player.
func (l *Lobby) Say(t *user.Turn, text string) error {
	_, err := Ask(l, t, l.Current(t), &clusterpb.GSGS_ROOM_SAY_REQ{Text: text})
	if IsNoRoom(err) {
		return errNotInRoom
	}
	return err
}

func said(t *user.Turn, r *Room, from *Peer, req *clusterpb.GSGS_ROOM_SAY_REQ) (*clusterpb.GSGS_ROOM_SAY_ACK, error) {
	if r.Member(from) == nil {
		return nil, errNotInRoom
	}
	line := &pb.GSCL_CHAT_NOT{Channel: pb.Channel_ROOM, From: from.Name, Text: req.Text}
	for _, m := range r.members {
		user.Notify(t, user.Player(m.Player).From(from.Player), line)
	}
	return req.NewAck(), nil
}
