package scripts

import (
	"slices"
	"strconv"

	"github.com/lamina-mmo/lamina/internal/base/luavalue"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// maxEvents is how far one script may fall behind.
const maxEvents = 8192

// An event is the argument of a hook.
type event struct {
	Name     string
	Player   *string
	PlayerID *string
	Data     luavalue.Value
}

// hooked is the state of the feature that sees players come and go.
type hooked struct{}

func (f *Folder) listen(shard *engine.Shard) {
	shard.Registry().OnEvent(func(t *engine.Turn, name string, data any) { f.emit((*user.Turn)(t), name, data) })
	players := user.NewFeature[hooked](builtin.Registry(shard), nil)
	players.OnEnter(func(_ *hooked, t *user.Turn, resumed bool) error {
		if !resumed {
			f.emit(t, "login", nil)
		}
		return nil
	})
	players.OnLeave(func(_ *hooked, t *user.Turn) error {
		f.emit(t, "leave", nil)
		return nil
	})
}

// emit runs in the user layer, so it takes no lock and never waits.
func (f *Folder) emit(t *user.Turn, name string, data any) {
	var e *event
	for _, s := range *f.scripts.Load() {
		if !slices.Contains(*s.hooks.Load(), name) {
			continue
		}
		if e == nil {
			value, err := luavalue.Of(data)
			if err != nil {
				t.Log().Error().Err(err).Str("event", name).Msg("cannot give an event to scripts")
				return
			}
			e = &event{Name: name, Data: value}
			if t.Player() != 0 {
				e.Player, e.PlayerID = new(t.Name()), new(strconv.FormatInt(t.Player(), 10))
			}
		}
		select {
		case s.events <- e:
		default:
			s.dropped.Add(1)
		}
	}
}
