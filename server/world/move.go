package world

import (
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/layers/user"
)

// A player who moves to another server is put back in the world there before its
// client's next request runs, with the variables that it had.

const luggageName = "avatar"

func (w *World) moveOut(s *stay, t *user.Turn) error {
	if !w.vanish(s, t) {
		return nil
	}
	luggage := &clusterpb.AvatarLuggage{Schema: w.Avatars().shape.Schema()}
	for _, v := range s.values {
		luggage.Numbers, luggage.Texts = append(luggage.Numbers, v.Number), append(luggage.Texts, v.Text)
	}
	data, err := luggage.MarshalVT()
	builtin.Turn(t).Pack(luggageName, data)
	return err
}

func (w *World) moveIn(s *stay, t *user.Turn, _ bool) error {
	data, brought := builtin.Turn(t).Unpack(luggageName)
	if !brought {
		return nil
	}
	var luggage clusterpb.AvatarLuggage
	if err := luggage.UnmarshalVT(data); err != nil {
		return err
	}
	if luggage.Schema == w.Avatars().shape.Schema() { // else the last server ran another release
		for i, number := range luggage.Numbers {
			s.values = append(s.values, snapshot.Value{Number: number, Text: luggage.Texts[i]})
		}
	}
	return w.appear(s, t, true)
}
