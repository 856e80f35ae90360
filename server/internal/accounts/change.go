package accounts

import (
	"github.com/lamina-mmo/lamina/internal/names"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/internal/rosters"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func (a *Accounts) setPassword(t *user.Turn, req *pb.CLGS_SET_PASSWORD_REQ) (*pb.GSCL_SET_PASSWORD_ACK, error) {
	if req.Password == "" {
		return nil, packets.Errorf(packets.BadRequest, "the password is empty")
	}
	password, err := a.newSecret(req.Password, "")
	if err != nil {
		return nil, err
	}
	if err := a.checkOldPassword(t, req.OldPassword); err != nil {
		return nil, err
	}
	hash, _, err := password.hash(t)
	if err != nil {
		return nil, err
	}
	_, err = user.Await(t, procs.SetPassword{PlayerID: t.Player(), PasswordHash: hash})
	return req.NewAck(), err
}

// checkOldPassword keeps a stolen connection from becoming a stolen account.
func (a *Accounts) checkOldPassword(t *user.Turn, password string) error {
	account, err := user.Await(t, procs.OwnAccount{PlayerID: t.Player()})
	if err != nil || account.PasswordHash == "" {
		return err
	}
	if password == "" {
		return packets.Errorf(packets.BadCredentials, "the account has a password; give it as the old one")
	}
	old, err := a.newSecret(password, "")
	if err != nil {
		return err
	}
	return a.check(t, t.Player(), old, account.PasswordHash, nil)
}

func (a *Accounts) rename(t *user.Turn, req *pb.CLGS_RENAME_REQ) (*pb.GSCL_RENAME_ACK, error) {
	name, err := names.Clean(req.Name)
	if err != nil {
		return nil, err
	}
	s := a.stays[t.Player()]
	changed, err := user.Await(t, procs.RenamePlayer{PlayerID: t.Player(), Name: name, NameKey: names.Key(name)})
	if s != nil {
		s.renamed = true
	}
	if err != nil {
		return nil, err
	}
	a.layer.Rename(t, name)
	for _, roster := range changed {
		rosters.Send(t, roster)
	}
	return &pb.GSCL_RENAME_ACK{Name: name}, nil
}

// load reads the name again if a rename's result was out of date or unknown. At
// login there is nothing to read.
func (a *Accounts) load(t *user.Turn) (*Accounts, error) {
	if s := a.stays[t.Player()]; s != nil && s.renamed {
		account, err := user.Await(t, procs.OwnAccount{PlayerID: t.Player()})
		if err != nil {
			return nil, err
		}
		a.layer.Rename(t, account.Name)
	}
	return a, nil
}
