// Package accounts lets players in and out: login, resume and logout.
// It keeps each account live on one server at a time.
//
// PostgreSQL records the owner and its epoch. A server that wants a player asks
// the owner to save it and let go, waits a little, and raises the epoch either
// way. From then on the database refuses the old owner's writes.
//
// Each Accounts belongs to the loop of its shard. Only the hashing of passwords and
// the checking of tokens run elsewhere, on the goroutines of pools.
package accounts

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/account"
)

// maxWaitingHashes is about half a minute of work for one core.
const maxWaitingHashes = 1024

// Config holds the feature's settings.
type Config struct {
	settings.Account
	Limits settings.Limits
	// Throttled counts the logins that get RATE_LIMITED.
	Throttled prometheus.Counter
	// VerifyToken, if set, lets players log in with a token.
	VerifyToken account.TokenVerifier
	// Admit holds a place on this server for an anonymous connection that has proved whose it is.
	Admit func(t *user.Turn, player int64, resuming bool) error
}

// Accounts is the feature on one shard.
type Accounts struct {
	cfg       Config
	shard     *engine.Shard
	hashes    *user.Pool
	verifiers *user.Pool
	throttle  *throttle

	passwordChanges, renames *user.Rate
	sessions                 *user.SessionState[sessionState]

	started     time.Time // the steps of the check of owners are counted from this time
	checkedStep int64     // the latest step that was made
}

// A sessionState is what we know of a player's session on this server. It has no exported field, so
// none of it follows the player to another.
type sessionState struct {
	epoch        int64     // 0 until the player has entered
	token        tokenHash // of the token that the player's latest connection was given
	previous     tokenHash // of the other valid token, which is usually the one that was last used to resume
	unrotated    bool      // that connection was told to keep its token, as the database was out of reach
	repeated     bool      // an earlier connection may have been given the same token
	missedPushes bool      // the last resume was answered as incomplete
	renamed      bool      // it has tried to change its name
	revoked      bool
}

// Register adds the feature. It must be the first, so that it is the last to leave.
func Register(shard *engine.Shard, cfg Config) {
	r := builtin.Registry(shard)
	a := &Accounts{
		cfg: cfg, shard: shard, started: shard.Clock().Now(), throttle: newThrottle(shard, cfg.Limits, cfg.Throttled),
		sessions: user.NewSessionState[sessionState](r, "lamina.account"),
		hashes:   user.NewPool(cfg.Limits.Hashes, maxWaitingHashes), verifiers: user.NewPool(maxVerifying, maxWaitingTokens),
		passwordChanges: user.NewRate(r, "changes of password", 1/time.Minute.Seconds(), 10),
		renames:         user.NewRate(r, "renames", 1/time.Minute.Seconds(), 30), // a player may try many names before one is free
	}
	f := user.NewFeature(r, a.load)
	f.OnLeave((*Accounts).release)
	user.Handle(f, (*Accounts).logout)
	user.Handle(f, (*Accounts).setPassword)
	user.Handle(f, (*Accounts).rename)
	user.HandleGuest(r, a.login)
	user.HandleGuest(r, a.resume)
	user.Serve(r, a.evicted)
	r.OnLinked(func(t *user.Turn) error { return a.dropOvertaken(t, everybody) })
	r.Every(ownerCheckStep, a.checkOwners)
	r.Every(cfg.ResumeTTL/renewalsPerTTL, a.renewTokens)
	if shard == shard.First() {
		tendNames(r)
	}
}

func (a *Accounts) logout(t *user.Turn, _ *pb.CLGS_LOGOUT_REQ) (*pb.GSCL_LOGOUT_ACK, error) {
	// The token is revoked before the answer leaves.
	if _, err := user.Await(t, procs.RevokeTokens{NameKey: names.Key(t.Name())}); err != nil {
		return nil, err
	}
	t.Leave(packets.Errorf(packets.LoggedOut, "you have logged out"))
	return &pb.GSCL_LOGOUT_ACK{}, nil
}

// release is the end of a player's last turn.
func (a *Accounts) release(t *user.Turn) error {
	_, err := user.Await(t, procs.ReleaseLogin{PlayerID: t.Player(), Revoke: a.sessions.Of(t).revoked, TokenSeconds: a.tokenSeconds()})
	if packets.CodeOf(err) == packets.Replaced {
		return nil // another server has the account, so there is nothing to release
	}
	return err
}

// sessionOf returns the state of a player who has entered this shard, or nil.
func (a *Accounts) sessionOf(player int64) *sessionState {
	if s := a.sessions.Peek(player); s != nil && s.epoch != 0 {
		return s
	}
	return nil
}
