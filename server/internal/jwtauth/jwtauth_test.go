package jwtauth_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/settings"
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

// publish returns settings for a signer that serves what page returns, or fails if that is "".
func publish(t *testing.T, page func() string) settings.JWT {
	signer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close") // An idle connection would keep synctest's clock from moving.
		text := page()
		if text == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, text)
	}))
	t.Cleanup(signer.Close)
	return settings.JWT{JWKSURL: signer.URL, Issuer: "studio", Audience: "game"}
}

func keySet(public ed25519.PublicKey) string {
	return fmt.Sprintf(`{"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": "one", "x": %q}]}`, base64.RawURLEncoding.EncodeToString(public))
}

func newVerifier(t *testing.T, s settings.JWT) account.TokenVerifier {
	t.Helper()
	verify, err := jwtauth.New(t.Context(), s, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	return verify
}

func TestKeysAsSignersPublishThem(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		t.Fatal(err)
	}
	certificates, _ := json.Marshal(map[string]string{"one": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))})
	jwk := func(id, more string) string {
		return fmt.Sprintf(`{"kty": "OKP", "crv": "Ed25519", "kid": %q, "x": %q%s}`, id, base64.RawURLEncoding.EncodeToString(public), more)
	}
	hexThumbprint := fmt.Sprintf(`, "x5c": [%q], "x5t": "%040X"`, base64.StdEncoding.EncodeToString(der), 7)
	for form, page := range map[string]string{
		"a map of certificates":       string(certificates),
		"a hex x5t on the key":        `{"keys": [` + jwk("one", hexThumbprint) + `]}`,
		"a hex x5t on another key":    `{"keys": [` + jwk("two", hexThumbprint) + "," + jwk("one", "") + `]}`,
		"other keys that are damaged": `{"keys": [{"kty": "RSA", "n": "?"}, {"kty": 7}, {"kty": "oct", "kid": "one", "k": "AA"}, ` + jwk("one", "") + `]}`,
	} {
		verify := newVerifier(t, publish(t, func() string { return page }))
		if _, err := verify(t.Context(), sign(t, jwt.SigningMethodEdDSA, private, nil)); err != nil {
			t.Errorf("with %s: %v", form, err)
		}
	}
	for _, page := range []string{"<html>", `{"keys": []}`, `{"jwks_uri": "elsewhere"}`} {
		_, err := jwtauth.New(t.Context(), publish(t, func() string { return page }), zerolog.Nop())
		if err == nil || !strings.Contains(err.Error(), "jwt.jwks_url") {
			t.Errorf("starting with the page %s gave %v", page, err)
		}
	}
}

func TestASignerThatIsDownAtStartIsTriedAgainSoon(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	var page atomic.Value
	page.Store("")
	verify := newVerifier(t, publish(t, func() string { return page.Load().(string) }))
	token := sign(t, jwt.SigningMethodEdDSA, private, nil)
	_, err := verify(t.Context(), token)
	if packets.CodeOf(err) != packets.Unavailable {
		t.Fatalf("with the signer down, a token gave %v", err)
	}
	page.Store(keySet(public))
	for end := time.Now().Add(20 * time.Second); packets.CodeOf(err) == packets.Unavailable && time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		_, err = verify(t.Context(), token)
	}
	if err != nil {
		t.Errorf("with the signer back, a token gave %v", err)
	}
}

func TestOnlySoManyLoginsWaitForASlowSigner(t *testing.T) {
	const waiting, surplus = 16, 8
	public, private, _ := ed25519.GenerateKey(nil)
	var fetches atomic.Int32
	release := make(chan struct{})
	signer := publish(t, func() string {
		if fetches.Add(1) == 1 {
			return ""
		}
		select {
		case <-release:
		case <-time.After(20 * time.Second): // If every login waits, nothing releases the signer.
		}
		return keySet(public)
	})
	// The fake clock stands still during a fetch, so no login gives up because it has waited too long.
	synctest.Test(t, func(t *testing.T) {
		verify, token := newVerifier(t, signer), sign(t, jwt.SigningMethodEdDSA, private, nil)
		time.Sleep(2 * time.Second) // A fetch that has failed is not repeated at once.
		outcomes := make(chan error, waiting+surplus)
		for range waiting + surplus {
			go func() {
				_, err := verify(t.Context(), token)
				outcomes <- err
			}()
		}
		for range surplus {
			if err := <-outcomes; packets.CodeOf(err) != packets.Unavailable {
				t.Errorf("a login that should not have waited gave %v", err)
			}
		}
		close(release)
		for range waiting {
			if err := <-outcomes; err != nil {
				t.Errorf("a login that should have waited gave %v", err)
			}
		}
	})
	if n := fetches.Load() - 1; n != 1 {
		t.Errorf("the logins caused %d fetches, want 1", n)
	}
}

func TestAnEmptySetWithdrawsAllKeysButAFaultOfTheSignerDoesNot(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	var page atomic.Value
	page.Store(keySet(public))
	signer := publish(t, func() string { return page.Load().(string) })
	synctest.Test(t, func(t *testing.T) {
		verify := newVerifier(t, signer)
		for _, step := range []struct {
			page     string
			accepted bool
		}{{"", true}, {"<html>", true}, {`{"keys": []}`, false}, {"", false}, {keySet(public), true}} {
			page.Store(step.page)
			time.Sleep(61 * time.Minute) // The keys are fetched every hour.
			synctest.Wait()
			if _, err := verify(t.Context(), sign(t, jwt.SigningMethodEdDSA, private, nil)); (err == nil) != step.accepted {
				t.Errorf("after the page %q, a token gave %v", step.page, err)
			}
		}
	})
}

func TestTwoAudiencesAndBothOfGooglesIssuersAreOneAccount(t *testing.T) {
	secret := strings.Repeat("s", 32)
	verify := newVerifier(t, settings.JWT{Secret: secret, Issuer: "https://accounts.google.com", Audience: "com.example.app, com.example.web"})
	for issuer, audience := range map[string]string{"https://accounts.google.com": "com.example.app", "accounts.google.com": "com.example.web"} {
		who, err := verify(t.Context(), sign(t, jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"iss": issuer, "aud": audience}))
		if err != nil || who.Issuer != "https://accounts.google.com" {
			t.Errorf("a token of %s for %s gave %v, %v", issuer, audience, who, err)
		}
	}
	_, err := verify(t.Context(), sign(t, jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"iss": "accounts.google.com", "aud": "com.example"}))
	if packets.CodeOf(err) != packets.BadCredentials {
		t.Errorf("a token for another audience gave %v", err)
	}
}
