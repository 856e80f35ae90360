package clustertest

import (
	"testing"

	"github.com/lamina-mmo/lamina/internal/harness/launcher"
	"github.com/lamina-mmo/lamina/internal/harness/wire"
)

// A Wire passes connections on to an address, until it is cut.
type Wire = wire.Wire

// NewWire returns a wire to target, which ends with the test.
func NewWire(t testing.TB, target string) *Wire {
	t.Helper()
	w, err := wire.Start(FreeAddr(t), target)
	check(t, err)
	t.Cleanup(w.Close)
	return w
}

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr(t testing.TB) string {
	t.Helper()
	addr, err := launcher.FreeAddr()
	check(t, err)
	return addr
}
