// Package robots holds the load scenarios that know the reference game, for `lamina loadtest --scenario`.
// Their turns run on the load test's goroutine, and their checks in the clients' callbacks.
package robots

import (
	"time"

	"github.com/lamina-mmo/lamina/loadtest"
)

// Scenarios returns all the reference game's scenarios, for cli.Main. The first three replace the built-in ones.
func Scenarios() []loadtest.Scenario {
	return []loadtest.Scenario{
		WithHP(loadtest.Standard()), WithHP(loadtest.Hostile()), WithHP(loadtest.Storm()),
		World(loadtest.WorldOptions{}), Lockstep(24), Hosted(10 * time.Second), Chaos(), Dungeon(),
	}
}
