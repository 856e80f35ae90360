package world

import (
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/chat"
)

// setVariable handles a client's write to a variable.
func (w *World) setVariable(t *user.Turn, req *pb.CLGS_VARIABLE_REQ) (*pb.GSCL_VARIABLE_ACK, error) {
	e, v, err := w.writable(t, req)
	if err != nil {
		return nil, err
	}
	value, err := v.Value(req.Number, req.Text)
	if err == nil && value.Text != "" && v.Audience == Everyone {
		// Other players read it, so it is chat. The filter may wait, and e may be gone by then.
		if req.Text, err = chat.Admit(t, req.Text); err == nil {
			value, err = v.Value(0, req.Text)
		}
	}
	switch z := e.zone; {
	case err != nil:
		return nil, err
	case !e.Exists():
	case e.body.Local():
		e.body.Store(v.Index, value)
	default:
		z.tellHome(e, builtin.Turn(t).Login().Epoch, &clusterpb.GSGS_ENTITY_NOT{Variable: v.Name, Number: req.Number, Text: value.Text})
	}
	return req.NewAck(), nil
}

// writable returns the variable that a client has named, if it may write it.
func (w *World) writable(t *user.Turn, req *pb.CLGS_VARIABLE_REQ) (*Entity, *scene.Variable, error) {
	tr := w.traveller(t)
	if tr == nil {
		return nil, nil, errNotInWorld
	}
	if e := tr.avatar.zone.Entity(req.Entity); e != nil && e.Owner() == t.Player() {
		if v := e.class.shape.Variable(req.Variable); v != nil && v.Writer == Client {
			return e, v, nil
		}
	}
	// Every case gets the same error, so that the client learns nothing about entities that it cannot see.
	w.metrics.refusedWrites.Inc()
	return nil, nil, packets.Errorf("FORBIDDEN", "you own no such entity, or may not write such a variable")
}
