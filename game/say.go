package game

import (
	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/chat"
)

// maxListeners bounds what one remark costs in a crowd. The nearest hear it.
const maxListeners = 100

type speaker struct{}

// say needs no authority: the player's own server knows who stands near.
func (r *realm) say(_ *speaker, t *user.Turn, req *pb.CLGS_SAY_REQ) (*pb.GSCL_SAY_ACK, error) {
	avatar := r.world.Avatar(t)
	if avatar == nil {
		return nil, packets.Errorf("NOT_IN_WORLD", "enter the world first")
	}
	text, err := chat.Admit(t, req.Text)
	if err != nil {
		return nil, err
	}
	said := &pb.GSCL_SAY_NOT{Entity: avatar.ID(), From: t.Name(), Text: text}
	t.Push(said)
	zone := avatar.Zone()
	near := zone.Near(avatar.Class(), avatar.Position(), zone.Map.Sight)
	for _, listener := range near[:min(len(near), maxListeners)] {
		if listener != avatar {
			user.Notify(t, user.Player(listener.Owner()).From(t.Player()), said)
		}
	}
	return req.NewAck(), nil
}
