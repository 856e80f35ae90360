package jwtauth_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/settings"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/account"
	"github.com/lamina-mmo/lamina/server/internal/jwtauth"
)

func sign(t *testing.T, method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	t.Helper()
	claims := jwt.MapClaims{"iss": "studio", "aud": "game", "sub": "7", "preferred_username": "Seven", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = "one"
	text, err := token.SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestPublicKeys(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	_, stranger, _ := ed25519.GenerateKey(nil)
	der, _ := x509.MarshalPKIXPublicKey(public)
	text := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
	file := filepath.Join(t.TempDir(), "key.pem")
	if err := os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	signer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": "one", "x": %q}]}`, base64.RawURLEncoding.EncodeToString(public))
	}))
	defer signer.Close()

	for source, s := range map[string]settings.JWT{"file": {KeyFile: file}, "published": {JWKSURL: signer.URL}} {
		s.Issuer, s.Audience = "studio", "game"
		verify, err := jwtauth.New(t.Context(), s, zerolog.Nop())
		if err != nil {
			t.Fatal(err)
		}
		good := func(changes jwt.MapClaims) string { return sign(t, jwt.SigningMethodEdDSA, private, changes) }
		if who, err := verify(t.Context(), good(nil)); err != nil || who != (account.Identity{Issuer: "studio", Subject: "7", Name: "Seven"}) {
			t.Errorf("%s: a good token gave %v, %v", source, who, err)
		}
		for fault, token := range map[string]string{
			"another signer":             sign(t, jwt.SigningMethodEdDSA, stranger, nil),
			"no signature":               sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil),
			"the public key as a secret": sign(t, jwt.SigningMethodHS256, text, nil),
			"expired":                    good(jwt.MapClaims{"exp": time.Now().Add(-time.Hour).Unix()}),
			"no expiry":                  good(jwt.MapClaims{"exp": nil}),
			"another issuer":             good(jwt.MapClaims{"iss": "other"}),
			"another audience":           good(jwt.MapClaims{"aud": "other"}),
			"no subject":                 good(jwt.MapClaims{"sub": nil}),
			"not a token":                "a.b.c",
		} {
			if _, err := verify(t.Context(), token); packets.CodeOf(err) != packets.BadCredentials {
				t.Errorf("%s: %s gave %v", source, fault, err)
			}
		}
	}
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	for cause, s := range map[string]settings.JWT{
		"32 characters":  {Secret: "short"},
		"only one":       {Secret: strings.Repeat("s", 32), KeyFile: "key.pem"},
		"no such file":   {KeyFile: filepath.Join(t.TempDir(), "missing.pem")},
		"PEM public key": {KeyFile: "jwtauth.go"},
		"jwt.audience":   {JWKSURL: "http://127.0.0.1:1/keys"},
		"https://":       {JWKSURL: "ftp://127.0.0.1:1/keys", Issuer: "a", Audience: "b"},
	} {
		if _, err := jwtauth.New(t.Context(), s, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want an error about %q, got %v", cause, err)
		}
	}
}
