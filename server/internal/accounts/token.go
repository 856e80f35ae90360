package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/account"
)

const (
	maxTokenBytes    = 16 << 10
	maxIdentityBytes = 1024
	maxVerifying     = 64
	maxWaitingTokens = 8192
	verifyTimeout    = 10 * time.Second
)

// byToken prepares a login with a token.
func (a *Accounts) byToken(t *user.Turn, req *pb.CLGS_LOGIN_REQ) (finder, error) {
	switch {
	case a.cfg.VerifyToken == nil:
		return nil, packets.Errorf(packets.BadRequest, "this server takes no tokens")
	case req.Password != "" || req.DeviceKey != "":
		return nil, errOneSecret
	case len(req.Token) > maxTokenBytes:
		return nil, packets.Errorf(packets.BadRequest, "a token has at most %d bytes", maxTokenBytes)
	}
	var who account.Identity
	err := a.throttle.guess(t, nil, func() (err error) {
		who, err = user.Offload(t, a.verifiers, func() (account.Identity, error) { return a.verify(req.Token) })
		return err
	})
	return func(t *user.Turn) (procs.Account, error) { return a.findIdentity(t, who, req) }, err
}

func (a *Accounts) verify(token string) (account.Identity, error) {
	ctx, cancel := context.WithTimeout(context.Background(), verifyTimeout)
	defer cancel()
	who, err := a.cfg.VerifyToken(ctx, token)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return who, packets.Errorf(packets.Unavailable, "the token could not be checked in time")
	case err == nil && (who.Subject == "" || len(who.Issuer)+len(who.Subject) > maxIdentityBytes):
		return who, fmt.Errorf("the token verifier must give a subject, of at most %d bytes with its issuer", maxIdentityBytes)
	}
	return who, err
}

func (a *Accounts) findIdentity(t *user.Turn, who account.Identity, req *pb.CLGS_LOGIN_REQ) (procs.Account, error) {
	found, err := user.Await(t, procs.FindIdentity{Issuer: who.Issuer, Subject: who.Subject})
	switch {
	case err != nil:
		return procs.Account{}, err
	case len(found) > 0:
		return found[0], a.throttle.countLogin(t, entrance{player: found[0].PlayerID})
	case !req.Create:
		return procs.Account{}, packets.Errorf(packets.NotFound, "this token has no account yet; log in with create and a name")
	}
	name, err := names.Clean(cmp.Or(req.Name, who.Name))
	if err != nil {
		return procs.Account{}, err
	}
	return a.signUp(t, func() (procs.Account, error) {
		return user.Await(t, procs.CreateIdentity{
			Issuer: who.Issuer, Subject: who.Subject, Name: name, NameKey: names.Key(name), NameShape: names.Shape(name), KeyShape: names.KeyShape(name),
		})
	})
}

// checkTokenOnly refuses a password for an account that signs in with a token, unless account.token_passwords is set.
func (a *Accounts) checkTokenOnly(account *procs.Account) error {
	if account.HasIdentity && a.cfg.VerifyToken != nil && !a.cfg.TokenPasswords {
		return packets.Errorf("FORBIDDEN", "this account signs in with a token, and cannot use a password")
	}
	return nil
}
