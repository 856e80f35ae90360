package launcher

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports lie below the kernel's ephemeral range, where no outgoing connection can take one while its
// node is dead. They come in blocks. A process claims a block by listening on its first port for as
// long as it lives, so runs that share a machine never pick the same port.
const lowestPort, portCount, blockSize = 21000, 11000, 20 // above those of lamina dev --port 0

var ports = struct {
	sync.Mutex
	next   int
	claims map[int]net.Listener // by the first port of the block
}{next: rand.IntN(portCount), claims: map[int]net.Listener{}}

// FreeAddr returns a loopback address that nothing listens on. It repeats one only after it has gone through all.
func FreeAddr() (string, error) {
	ports.Lock()
	defer ports.Unlock()
	for range portCount {
		port := lowestPort + ports.next
		ports.next = (ports.next + 1) % portCount
		if first := port - port%blockSize; port == first || !claim(first) {
			continue
		}
		if listener, err := listen(port); err == nil && listener.Close() == nil {
			return listener.Addr().String(), nil
		}
	}
	return "", errors.New("found no free port")
}

// claim reports whether this process has the block that starts at a port, and takes the block if it is free.
func claim(first int) bool {
	if ports.claims[first] == nil {
		listener, err := listen(first)
		if err != nil {
			return false
		}
		ports.claims[first] = listener
	}
	return true
}

func listen(port int) (net.Listener, error) {
	return net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
}
