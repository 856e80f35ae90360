//go:build !linux && !darwin

package network

// limitUnsent does nothing where there is no TCP_NOTSENT_LOWAT.
func limitUnsent(int) {}
