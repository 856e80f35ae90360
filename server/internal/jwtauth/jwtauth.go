// Package jwtauth checks the JSON Web Tokens that players log in with. A verifier
// may be called from any goroutine.
package jwtauth

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/settings"
	"github.com/lamina-mmo/lamina/internal/textfile"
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
	options := []jwt.ParserOption{jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithLeeway(leeway), jwt.WithIssuer(s.Issuer)}
	if s.Audience != "" {
		options = append(options, jwt.WithAudience(s.Audience))
	}
	parser := jwt.NewParser(options...)
	return func(_ context.Context, token string) (account.Identity, error) {
		var c claims
		if _, err := parser.ParseWithClaims(token, &c, keys); err != nil {
			return account.Identity{}, packets.Errorf(packets.BadCredentials, "%.200v", err)
		}
		if c.Subject == "" {
			return account.Identity{}, packets.Errorf(packets.BadCredentials, "the token has no sub claim")
		}
		return account.Identity{Issuer: c.Issuer, Subject: c.Subject, Name: c.PreferredUsername}, nil
	}, nil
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
	text, err := os.ReadFile(path)
	if err == nil {
		text, err = textfile.Decode(text)
	}
	if err != nil {
		return nil, err
	}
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
	return nil, fmt.Errorf("%s does not start with a PEM public key or certificate", path)
}

// follow fetches published keys: hourly, and at most every five minutes for an
// unknown key id. A signer that is down does not keep the server from starting.
func follow(ctx context.Context, s settings.JWT, log zerolog.Logger) (jwt.Keyfunc, error) {
	if s.Issuer == "" || s.Audience == "" {
		return nil, errors.New("jwt.jwks_url needs jwt.issuer and jwt.audience, or tokens made for another app would pass")
	}
	if u, err := url.Parse(s.JWKSURL); err != nil || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
		return nil, errors.New("jwt.jwks_url must start with https://")
	}
	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{s.JWKSURL}, keyfunc.Override{
		HTTPTimeout: 5 * time.Second,
		// It also bounds the fetch. Tokens with made-up key ids fail at once, not in a queue.
		RateLimitWaitMax: 5 * time.Second,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) { log.Warn().Err(err).Msg("cannot fetch jwt.jwks_url") }
		},
	})
	if err != nil {
		return nil, fmt.Errorf("jwt.jwks_url: %w", err)
	}
	return keys.Keyfunc, nil
}

func isLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return host == "localhost" || addr.IsLoopback()
}
