package snapshot

import "unsafe"

// prefetch asks the processor to load memory into its cache, and does not wait for that. It
// never faults, whatever the address. Go has no such function outside its runtime.
//
//go:noescape
func prefetch(start unsafe.Pointer, size uintptr)
