// Package e2e tests whole clusters from outside, as players and operators see them.
package e2e

import (
	"flag"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

func TestMain(m *testing.M) {
	// The tests mostly wait for timeouts, so the number of cores is no guide. Each
	// cluster takes connections of the shared PostgreSQL. -parallel overrides this.
	_ = flag.Set("test.parallel", "5")
	ct.Main(m, testGame())
}

// sharing returns a function that runs a parallel subtest of t. Subtests that share
// a cluster break nothing in it, and use names of their own.
func sharing(t *testing.T) func(name string, test func(*testing.T)) {
	return func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}
