//go:build !linux && !darwin

package console

// peerID is unknown here.
func peerID(int) int { return -1 }
