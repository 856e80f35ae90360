package wire

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// Ports lie below the kernel's ephemeral range, where no outgoing connection can
// take one while its member is dead. One process never picks a port twice.
const lowestPort, portCount = 21000, 11000 // above those of lamina dev --port 0

var (
	firstPort   = rand.Int32N(portCount)
	portsPicked atomic.Int32
)

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr() (string, error) {
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", lowestPort+(firstPort+portsPicked.Add(1))%portCount)
		if listener, err := net.Listen("tcp", addr); err == nil && listener.Close() == nil {
			return addr, nil
		}
	}
	return "", errors.New("found no free port")
}
