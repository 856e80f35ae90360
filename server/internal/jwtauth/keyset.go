package jwtauth

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"
)

var errNoKeys = errors.New("it serves no key to check signatures with: want a JSON Web Key Set, or a JSON map from key ids to PEM certificates")

// errEmptySet says that the signer has withdrawn its keys on purpose. Any other answer without keys may be a fault of its server.
var errEmptySet = fmt.Errorf("its set is empty, so %w", errNoKeys)

// A key is one of a signer's public keys. If it has no alg, it can be used with any algorithm for its key type.
type key struct {
	id, alg string
	public  any
}

// matching returns the keys that may have signed a token: all of them, if it names none.
func matching(keys []key, token *jwt.Token) (found []jwt.VerificationKey) {
	id, named := token.Header["kid"].(string)
	for _, k := range keys {
		if (!named || k.id == id) && (k.alg == "" || k.alg == token.Method.Alg()) {
			found = append(found, k.public)
		}
	}
	return found
}

// parseKeys reads a JSON Web Key Set, or a map of certificates such as Firebase publishes. A key that
// cannot be read is logged and skipped, so only the tokens signed with it fail.
func parseKeys(body []byte, log zerolog.Logger) (keys []key, err error) {
	var set struct{ Keys []json.RawMessage }
	var certificates map[string]string
	add := func(k key, err error) {
		if err != nil {
			log.Warn().Err(err).Str("kid", k.id).Msg("a key at jwt.jwks_url cannot be used")
		} else if k.public != nil {
			keys = append(keys, k)
		}
	}
	if json.Unmarshal(body, &set) == nil && set.Keys != nil {
		if len(set.Keys) == 0 {
			return nil, errEmptySet
		}
		for _, text := range set.Keys {
			add(parseJWK(text))
		}
	} else if json.Unmarshal(body, &certificates) == nil {
		for id, text := range certificates {
			public, err := parsePEM([]byte(text))
			add(key{id: id, public: public}, err)
		}
	}
	if len(keys) == 0 {
		return nil, errNoKeys
	}
	return keys, nil
}

// parseJWK returns no public key for one that is meant for encryption.
func parseJWK(text []byte) (key, error) {
	var jwk jwkset.JWKMarshal
	err := json.Unmarshal(text, &jwk)
	k := key{id: jwk.KID, alg: string(jwk.ALG)}
	if err != nil || jwk.USE == jwkset.UseEnc {
		return k, err
	}
	// Only the key's own numbers are read. jwkset refuses a key whose thumbprint is in hex, as some of Auth0's are.
	numbers := jwkset.JWKMarshal{KTY: jwk.KTY, CRV: jwk.CRV, X: jwk.X, Y: jwk.Y, N: jwk.N, E: jwk.E}
	parsed, err := jwkset.NewJWKFromMarshal(numbers, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
	if err != nil {
		return k, fmt.Errorf("reading a key of type %q: %w", jwk.KTY, err)
	}
	k.public = parsed.Key()
	return k, nil
}
