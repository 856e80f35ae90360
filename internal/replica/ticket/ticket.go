// Package ticket seals and checks the tickets with which a guest opens a direct
// connection to a host. It holds no state, so any goroutine may call it.
package ticket

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/packets/pb"
)

// lifetime is how long a ticket is good for.
const lifetime = 10 * time.Second

// Seal completes a ticket that is issued now.
func Seal(t *pb.CLCL_HOSTED_TICKET_NOT, key []byte, now time.Time) *pb.CLCL_HOSTED_TICKET_NOT {
	t.ExpiresMs = now.Add(lifetime).UnixMilli()
	t.Seal = seal(t, key)
	return t
}

// Valid reports whether a ticket was sealed with key, and is still good. now is the server's time.
func Valid(t *pb.CLCL_HOSTED_TICKET_NOT, key []byte, now time.Time) bool {
	return hmac.Equal(t.Seal, seal(t, key)) && now.UnixMilli() <= t.ExpiresMs
}

func seal(t *pb.CLCL_HOSTED_TICKET_NOT, key []byte) []byte {
	mac := hmac.New(sha256.New, key)
	_, _ = fmt.Fprintf(mac, "%q %d %d %d %d", t.Room, t.Term, t.Player, t.View, t.ExpiresMs)
	return mac.Sum(nil)
}
