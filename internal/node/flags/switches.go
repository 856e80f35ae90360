package flags

import (
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/typo"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// Switchable returns the names of the packets that a flag can switch off. A
// center does not have the game, so it asks a server.
func (f *Flags) Switchable(t *user.Turn) ([]string, error) {
	if !f.layer.Cluster.Self().Center {
		ack, err := f.switchableAsked(t, nil)
		return ack.Names, err
	}
	for _, m := range builtin.LiveServers(t) {
		if ack, err := user.Ask(t, user.Server(m.ID).Within(time.Second), &clusterpb.GSGS_SWITCHABLE_REQ{}); err == nil {
			return ack.Names, nil
		}
	}
	return nil, packets.Errorf(packets.Unavailable, "no game server is in reach to say which packets there are")
}

func (f *Flags) switchableAsked(*user.Turn, *clusterpb.GSGS_SWITCHABLE_REQ) (*clusterpb.GSGS_SWITCHABLE_ACK, error) {
	ack := new(clusterpb.GSGS_SWITCHABLE_ACK)
	for _, info := range f.layer.Registry().Switchable() {
		ack.Names = append(ack.Names, info.Name)
	}
	return ack, nil
}

// checkSwitch refuses a flag that looks like a packet's switch, and would switch nothing.
func (f *Flags) checkSwitch(t *user.Turn, flag string, value any) error {
	name, isSwitch := strings.CutPrefix(flag, engine.SwitchPrefix)
	if _, stored := f.values[flag]; !isSwitch || stored && value == nil {
		return nil // a packet that the game no longer has may leave its flag behind
	}
	if _, isBool := value.(bool); !isBool && value != nil {
		return packets.Errorf(packets.BadRequest, "%s is false for off, and true or nil for on", flag)
	}
	names, err := f.Switchable(t)
	if err != nil || slices.Contains(names, name) {
		return err
	}
	nearest, _ := typo.Nearest(name, names, strings.ToUpper)
	return packets.Errorf(packets.NotFound, "no packet that can be switched off is named %q; the nearest is %s", name, nearest)
}
