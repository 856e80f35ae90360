package accounts

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	minDeviceKey   = 32
	maxSecretBytes = 1024
)

var errOneSecret = packets.Errorf(packets.BadRequest, "give one of a password, a device key and a token")

// A secret is the password or the device key of one login.
type secret struct {
	accounts            *Accounts
	password, deviceKey string
	opens               string // a stored hash that the password is known to fit
}

func (a *Accounts) newSecret(password, deviceKey string) (*secret, error) {
	switch {
	case (password == "") == (deviceKey == ""):
		return nil, errOneSecret
	case len(password)+len(deviceKey) > maxSecretBytes:
		return nil, packets.Errorf(packets.BadRequest, "a password or device key has at most %d bytes", maxSecretBytes)
	case deviceKey != "" && utf8.RuneCountInString(deviceKey) < minDeviceKey:
		return nil, packets.Errorf(packets.BadRequest, "a device key has at least %d characters", minDeviceKey)
	}
	// Keyboards differ in how they compose accents.
	return &secret{accounts: a, password: norm.NFC.String(password), deviceKey: deviceKey}, nil
}

// deviceHash is cheap: a long random key cannot be guessed however fast one tries.
func (s *secret) deviceHash() []byte {
	sum := sha256.Sum256([]byte(s.deviceKey))
	return sum[:]
}

// hash returns what is stored for the secret. The other result is empty.
func (s *secret) hash(t *user.Turn) (passwordHash string, deviceHash []byte, err error) {
	if s.password == "" {
		return "", s.deviceHash(), nil
	}
	passwordHash, err = offload(t, s, func() (string, error) { return hashPassword(s.password), nil })
	s.opens = passwordHash
	return passwordHash, nil, err
}

// check fails unless the secret fits one of the stored hashes.
func (s *secret) check(t *user.Turn, passwordHash string, deviceHash []byte) (err error) {
	fits := false
	switch {
	case s.password == "":
		fits = subtle.ConstantTimeCompare(s.deviceHash(), deviceHash) == 1
	case passwordHash == "":
	case passwordHash == s.opens:
		fits = true
	default:
		if fits, err = offload(t, s, func() (bool, error) { return passwordFits(s.password, passwordHash) }); err != nil {
			return err
		}
	}
	if !fits {
		return errBadCredentials
	}
	s.opens = passwordHash
	return nil
}

// offload computes a hash away from the loop.
func offload[R any](t *user.Turn, s *secret, fn func() (R, error)) (result R, err error) {
	done, err := s.accounts.throttle.queueHash(t)
	if err != nil {
		return result, err
	}
	defer done()
	return user.Offload(t, s.accounts.hashes, fn)
}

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

func hashPassword(password string) string {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	key := argon2.IDKey([]byte(password), salt, hashPasses, hashMemoryKiB, 1, hashBytes)
	return fmt.Sprintf(hashPrefix, hashMemoryKiB, hashPasses, 1) + phcBase64.EncodeToString(salt) + "$" + phcBase64.EncodeToString(key)
}

func passwordFits(password, stored string) (bool, error) {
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
