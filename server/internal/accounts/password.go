package accounts

import (
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func (a *Accounts) setPassword(t *user.Turn, req *pb.CLGS_SET_PASSWORD_REQ) (*pb.GSCL_SET_PASSWORD_ACK, error) {
	if req.Password == "" {
		return nil, packets.Errorf(packets.BadRequest, "the password is empty")
	}
	s := a.sessions.Of(t)
	own := s.token // A resume may replace it during the waits below, and the client may never get the new one.
	password, err := a.newSecret(req.Password, "")
	if err != nil {
		return nil, err
	}
	if err := password.checkLength(); err != nil {
		return nil, err
	}
	if err := a.passwordChanges.Take(t, 1); err != nil {
		return nil, err
	}
	account, err := user.Await(t, procs.OwnAccount{PlayerID: t.Player()})
	if err != nil {
		return nil, err
	}
	if err := a.checkTokenOnly(&account); err != nil {
		return nil, err
	}
	if err := a.checkOldPassword(t, &account, req.OldPassword); err != nil {
		return nil, err
	}
	hash, _, err := password.hash(t)
	if err != nil {
		return nil, err
	}
	_, err = user.Await(t, procs.SetPassword{PlayerID: t.Player(), PasswordHash: hash, Address: addressDigest(t, t.Player()), TokenHash: own[:]})
	if account.PasswordHash != "" && s.token == own && (err == nil || packets.CodeOf(err) == packets.OutcomeUnknown) {
		s.previous = s.token
	}
	return req.NewAck(), err
}

// checkOldPassword keeps a stolen connection from becoming a stolen account.
func (a *Accounts) checkOldPassword(t *user.Turn, account *procs.Account, password string) error {
	switch {
	case account.PasswordHash == "":
		return nil
	case password == "":
		return packets.Errorf(packets.BadCredentials, "the account has a password; give it as the old one")
	}
	old, err := a.newSecret(password, "")
	if err != nil {
		return err
	}
	return a.checkPassword(t, account, old)
}
