//go:build linux || darwin

package network

import "golang.org/x/sys/unix"

// kernelUnsent is how much a socket takes that it cannot send yet. Bytes in
// flight are apart from it, so a fast connection with a long delay stays full.
const kernelUnsent = 32 << 10

// limitUnsent keeps a backlog where its limit can see it. The kernel would hide
// megabytes for each client that does not read, and a few hundred of those use up
// the memory that all of the machine's sockets share.
func limitUnsent(fd int) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, kernelUnsent) // without it the limit only acts later
}
