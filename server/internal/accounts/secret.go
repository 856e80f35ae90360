package accounts

import (
	"crypto/sha256"
	"crypto/subtle"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/lamina-mmo/lamina/internal/base/passwords"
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

// checkLength refuses a password that is too short to be set.
func (s *secret) checkLength() error {
	least := s.accounts.cfg.MinPassword
	if n := utf8.RuneCountInString(s.password); s.password != "" && n < least {
		return packets.Errorf(packets.BadRequest, "a password has at least %d characters, not %d", least, n)
	}
	return nil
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
	passwordHash, err = offload(t, s, func() (string, error) { return passwords.Hash(s.password), nil })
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
		if fits, err = offload(t, s, func() (bool, error) { return passwords.Fits(s.password, passwordHash) }); err != nil {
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
