// Package jwtauth checks the JSON Web Tokens that players log in with. A verifier
// may be called from any goroutine.
package jwtauth

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/base/textfile"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/account"
)

const (
	minSecret = 32
	// leeway allows for the signer's clock.
	leeway = 30 * time.Second
)

// The algorithm is tied to the kind of key, or a public key could serve as an HMAC secret.
var (
	symmetric  = []string{"HS256", "HS384", "HS512"}
	asymmetric = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
)

// googleIssuers are the two spellings that Google uses for itself.
var googleIssuers = []string{"https://accounts.google.com", "accounts.google.com"}

type claims struct {
	jwt.RegisteredClaims
	PreferredUsername string `json:"preferred_username"`
}

// New returns a verifier, or nil if s names no key. Published keys are refreshed
// until ctx ends.
func New(ctx context.Context, s settings.JWT, log zerolog.Logger) (account.TokenVerifier, error) {
	keys, methods, err := loadKeys(ctx, s, log)
	if keys == nil {
		return nil, err
	}
	options := []jwt.ParserOption{jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithLeeway(leeway)}
	if s.Audience != "" {
		options = append(options, jwt.WithAudience(audiences(s.Audience)...))
	}
	parser := jwt.NewParser(options...)
	return func(_ context.Context, token string) (account.Identity, error) {
		var c claims
		if _, err := parser.ParseWithClaims(token, &c, keys); errors.Is(err, errSignerDown) {
			return account.Identity{}, errSignerDown
		} else if err != nil {
			return account.Identity{}, packets.Errorf(packets.BadCredentials, "%.200v", err)
		}
		switch {
		case s.Issuer != "" && !sameIssuer(s.Issuer, c.Issuer):
			return account.Identity{}, packets.Errorf(packets.BadCredentials, "the token's issuer is %.200q, and not this game's", c.Issuer)
		case c.Subject == "":
			return account.Identity{}, packets.Errorf(packets.BadCredentials, "the token has no sub claim")
		}
		// Accounts are stored under the setting's spelling of the issuer.
		return account.Identity{Issuer: cmp.Or(s.Issuer, c.Issuer), Subject: c.Subject, Name: c.PreferredUsername}, nil
	}, nil
}

func sameIssuer(a, b string) bool {
	return a == b || slices.Contains(googleIssuers, a) && slices.Contains(googleIssuers, b)
}

// audiences splits a list, and also keeps it whole, as a single audience may hold a comma.
func audiences(setting string) []string {
	list := []string{setting}
	for audience := range strings.SplitSeq(setting, ",") {
		audience = strings.TrimSpace(audience)
		if audience != "" {
			list = append(list, audience)
		}
	}
	return list
}

func loadKeys(ctx context.Context, s settings.JWT, log zerolog.Logger) (jwt.Keyfunc, []string, error) {
	fixed := func(key any) jwt.Keyfunc { return func(*jwt.Token) (any, error) { return key, nil } }
	switch secret, file, published := s.Secret != "", s.KeyFile != "", s.JWKSURL != ""; {
	case secret && file || secret && published || file && published:
		return nil, nil, errors.New("set only one of jwt.secret, jwt.key_file and jwt.jwks_url")
	case secret && len(s.Secret) < minSecret:
		return nil, nil, fmt.Errorf("jwt.secret must have %d characters or more", minSecret)
	case secret:
		return fixed([]byte(s.Secret)), symmetric, nil
	case file:
		key, err := readPublicKey(s.KeyFile)
		if err != nil {
			return nil, nil, fmt.Errorf("jwt.key_file: %w", err)
		}
		return fixed(key), asymmetric, nil
	case published:
		keys, err := follow(ctx, s, log)
		return keys, asymmetric, err
	}
	return nil, nil, nil
}

func readPublicKey(path string) (any, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	key, err := parsePEM(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

func parsePEM(text []byte) (any, error) {
	switch block, _ := pem.Decode(text); {
	case block == nil:
	case block.Type == "PUBLIC KEY":
		return x509.ParsePKIXPublicKey(block.Bytes)
	case block.Type == "RSA PUBLIC KEY":
		return x509.ParsePKCS1PublicKey(block.Bytes)
	case block.Type == "CERTIFICATE":
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return certificate.PublicKey, nil
	}
	return nil, errors.New("it does not start with a PEM public key or certificate")
}
