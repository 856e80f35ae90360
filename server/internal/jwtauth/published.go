package jwtauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"
	"golang.org/x/sync/singleflight"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	refreshPause = time.Hour
	// A token with an unknown key id causes a fetch, but no sooner than lookupPause after a fetch that
	// succeeded, or retryPause after one that failed.
	lookupPause = 30 * time.Second
	retryPause  = time.Second

	fetchTimeout = 5 * time.Second
	// These limit how many logins wait for a fetch, and for how long, so that made-up key ids cannot hold
	// up other logins.
	maxWaiting    = 16
	fetchPatience = time.Second
	maxKeysBytes  = 1 << 20
)

var errSignerDown error = packets.Errorf(packets.Unavailable, "the keys of the token's signer cannot be fetched; try again shortly")

// published is the keys that a signer publishes at a URL.
type published struct {
	url      string
	log      zerolog.Logger
	fetching singleflight.Group
	waiting  atomic.Int32
	latest   atomic.Pointer[fetched]
}

// fetched is the outcome of the latest fetch. One that fails keeps the keys of the one before.
type fetched struct {
	keys []key
	at   time.Time
	err  error
}

// follow fetches published keys until ctx ends. A signer that is down does not keep
// the server from starting, but a URL that serves no keys does.
func follow(ctx context.Context, s settings.JWT, log zerolog.Logger) (jwt.Keyfunc, error) {
	if s.Issuer == "" || s.Audience == "" {
		return nil, errors.New("jwt.jwks_url needs jwt.issuer and jwt.audience, or tokens made for another app would pass")
	}
	if u, err := url.Parse(s.JWKSURL); err != nil || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
		return nil, errors.New("jwt.jwks_url must start with https://")
	}
	p := &published{url: s.JWKSURL, log: log}
	p.latest.Store(new(fetched))
	<-p.refresh(ctx)
	if err := p.latest.Load().err; errors.Is(err, errNoKeys) {
		return nil, fmt.Errorf("jwt.jwks_url: %w", err)
	}
	go p.keepFresh(ctx)
	return func(token *jwt.Token) (any, error) { return p.keysFor(ctx, token) }, nil
}

func isLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return host == "localhost" || addr.IsLoopback()
}

func (p *published) keepFresh(ctx context.Context) {
	for {
		pause := refreshPause
		if p.latest.Load().err != nil {
			pause = lookupPause
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			<-p.refresh(ctx)
		}
	}
}

func (p *published) keysFor(ctx context.Context, token *jwt.Token) (any, error) {
	f := p.latest.Load()
	if age := time.Since(f.at); len(matching(f.keys, token)) == 0 && (age >= lookupPause || f.err != nil && age >= retryPause) {
		defer p.waiting.Add(-1)
		if p.waiting.Add(1) > maxWaiting {
			return nil, errSignerDown
		}
		select {
		case <-p.refresh(ctx):
			f = p.latest.Load()
		case <-time.After(fetchPatience):
			return nil, errSignerDown
		}
	}
	switch keys := matching(f.keys, token); {
	case len(keys) > 0:
		return jwt.VerificationKeySet{Keys: keys}, nil
	case f.err != nil:
		return nil, errSignerDown
	default:
		return nil, errors.New("the signer publishes no key with the token's kid and alg")
	}
}

// refresh starts a fetch, unless one is under way. The channel receives when that has ended.
func (p *published) refresh(ctx context.Context) <-chan singleflight.Result {
	return p.fetching.DoChan("", func() (any, error) {
		before := p.latest.Load()
		keys, err := p.fetch(ctx)
		switch {
		case errors.Is(err, errEmptySet):
			p.log.Warn().Msg("the signer has withdrawn all keys at jwt.jwks_url")
		case err != nil:
			keys = before.keys
			if before.err == nil {
				p.log.Warn().Err(err).Msg("cannot fetch jwt.jwks_url; trying again")
			}
		case before.err != nil:
			p.log.Info().Int("keys", len(keys)).Msg("fetched jwt.jwks_url again")
		}
		p.latest.Store(&fetched{keys: keys, at: time.Now(), err: err})
		return nil, nil
	})
}

func (p *published) fetch(ctx context.Context) ([]key, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the signer answered %s", resp.Status)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxKeysBytes))
	if err != nil {
		return nil, err
	}
	return parseKeys(body, p.log)
}
