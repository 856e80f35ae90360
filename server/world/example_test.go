package world_test

import (
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/world"
)

// A zone with one tree, which grows at each tick.
func Example() {
	_ = server.Game{World: func(w *world.World, _ *user.Registry) {
		trees := w.Class("tree")
		height := trees.Number("height", 0.01, world.Rule{Writer: world.Authority, Audience: world.Everyone})

		garden := world.Map{Name: "garden", Width: 64, Height: 64, Spawn: world.Point{X: 32, Y: 32}}
		w.Zone(garden, func(z *world.Zone, t *user.Turn) (tick func(*user.Turn) error, err error) {
			tree, err := z.Spawn(t, trees, world.Point{X: 30, Y: 30}, 0)
			return func(*user.Turn) error {
				height.Set(tree, min(height.Get(tree)+0.01, 10))
				return nil
			}, err
		})
	}}
}
