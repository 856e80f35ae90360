// Package passwords hashes and checks passwords. It holds no state. A call takes tens of milliseconds
// and 19 MiB, so it may run on any goroutine except a user loop.
package passwords

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
)

// A hash is stored in the PHC string format, with its cost, so that the cost can
// be raised and hashes can be imported.
const (
	hashPrefix    = "$argon2id$v=19$m=%d,t=%d,p=%d$"
	hashMemoryKiB = 19 << 10
	hashPasses    = 2
	hashBytes     = 32
	saltBytes     = 16
)

var phcBase64 = base64.RawStdEncoding

// Hash returns what is stored for a password.
func Hash(password string) string {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	key := argon2.IDKey([]byte(password), salt, hashPasses, hashMemoryKiB, 1, hashBytes)
	return fmt.Sprintf(hashPrefix, hashMemoryKiB, hashPasses, 1) + phcBase64.EncodeToString(salt) + "$" + phcBase64.EncodeToString(key)
}

// Fits reports whether a stored hash is of this password.
func Fits(password, stored string) (bool, error) {
	var memory, passes uint32
	var lanes uint8
	var rest string
	_, err := fmt.Sscanf(stored, hashPrefix+"%s", &memory, &passes, &lanes, &rest)
	saltText, keyText, _ := strings.Cut(rest, "$")
	salt, saltErr := phcBase64.DecodeString(saltText)
	want, keyErr := phcBase64.DecodeString(keyText)
	if err != nil || saltErr != nil || keyErr != nil || len(want) < saltBytes || passes == 0 || lanes == 0 || memory > 1<<20 {
		return false, errors.New("the account's stored password hash is not argon2id in the PHC format, of at most 1 GiB")
	}
	got := argon2.IDKey([]byte(password), salt, passes, memory, lanes, uint32(len(want)))
	return subtle.ConstantTimeCompare(got, want) == 1, nil
}
