//go:build !amd64

package snapshot

import "unsafe"

func prefetch(unsafe.Pointer, uintptr) {}
