package accounts

import (
	"errors"

	"github.com/lamina-mmo/lamina/internal/assembly"
	"github.com/lamina-mmo/lamina/internal/names"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// maxRaces is how often a login starts over because another came first.
const maxRaces = 8

var (
	errBadCredentials = packets.Errorf(packets.BadCredentials, "the name or the secret is wrong")
	errContested      = packets.Errorf(packets.Busy, "too many logins to this account at once")
)

// A finder finds or makes the account that a guest has a right to.
type finder func(*user.Turn) (procs.Ownership, error)

func (a *Accounts) login(t *user.Turn, req *pb.CLGS_LOGIN_REQ) (*pb.GSCL_LOGIN_ACK, error) {
	// The shard that had the guest before has found its account already.
	if owner, found := a.layer.Proof(t).(procs.Ownership); found {
		if ack, err := a.begin(t, owner); !errors.Is(err, procs.ErrOwnerChanged) {
			return ack, err
		}
	} else if err := a.layer.GoHome(t, 0, nil); err != nil {
		return nil, err // the first shard checks all secrets, so that its limits hold for the server
	}
	prepare := a.bySecret
	if req.Token != "" {
		prepare = a.byToken
	}
	find, err := prepare(t, req)
	if err != nil {
		return nil, err
	}
	for range maxRaces {
		var ack *pb.GSCL_LOGIN_ACK
		owner, err := find(t)
		if err == nil {
			ack, err = a.begin(t, owner)
		}
		if !errors.Is(err, procs.ErrOwnerChanged) {
			return ack, err
		}
	}
	return nil, errContested
}

// bySecret prepares a login with a name, and a password or a device key.
func (a *Accounts) bySecret(_ *user.Turn, req *pb.CLGS_LOGIN_REQ) (finder, error) {
	name, err := names.Clean(req.Name)
	if err != nil {
		return nil, err
	}
	s, err := a.newSecret(req.Password, req.DeviceKey)
	return func(t *user.Turn) (procs.Ownership, error) {
		found, err := user.Await(t, procs.FindAccount{NameKey: names.Key(name)})
		switch {
		case err != nil:
			return procs.Ownership{}, err
		case len(found) > 0:
			row := found[0]
			owner := procs.Ownership{PlayerID: row.PlayerID, Name: row.Name, Epoch: row.Epoch, ServerID: row.ServerID}
			return owner, a.check(t, row.PlayerID, s, row.PasswordHash, row.DeviceHash)
		case !req.Create:
			return procs.Ownership{}, a.throttle.fail(t, 0, errBadCredentials)
		}
		return create(t, name, s)
	}, err
}

// check fails unless the secret opens the player's account.
func (a *Accounts) check(t *user.Turn, player int64, s *secret, passwordHash string, deviceHash []byte) error {
	if s.password != "" {
		return a.throttle.guess(t, player, func() error { return s.check(t, passwordHash, deviceHash) })
	}
	// The right key always gets in, so that nobody can lock its holder out.
	if err := s.check(t, passwordHash, deviceHash); err != nil {
		return a.throttle.fail(t, player, err)
	}
	return nil
}

func create(t *user.Turn, name string, s *secret) (procs.Ownership, error) {
	passwordHash, deviceHash, err := s.hash(t)
	if err != nil {
		return procs.Ownership{}, err
	}
	id, err := user.Await(t, procs.CreateAccount{Name: name, NameKey: names.Key(name), PasswordHash: passwordHash, DeviceHash: deviceHash})
	if errors.Is(err, procs.ErrNameTaken) {
		err = procs.ErrOwnerChanged // it was free a moment ago, so log in to what there is now
	}
	return procs.Ownership{PlayerID: id, Name: name}, err
}

// begin takes the player from its owner under a new login.
func (a *Accounts) begin(t *user.Turn, owner procs.Ownership) (*pb.GSCL_LOGIN_ACK, error) {
	if err := a.layer.GoHome(t, owner.PlayerID, owner); err != nil {
		return nil, err
	}
	if _, err := a.takeOver(t, owner, nil); err != nil {
		return nil, err
	}
	token, hash := newToken(owner.PlayerID)
	epoch, err := user.Await(t, procs.BeginLogin{
		PlayerID: owner.PlayerID, SeenEpoch: owner.Epoch, ServerID: a.layer.ID(), TokenHash: hash[:], TokenSeconds: a.tokenSeconds(),
	})
	if err != nil {
		return nil, err
	}
	if _, err := a.layer.Enter(t, assembly.Login{Player: owner.PlayerID, Name: owner.Name, Epoch: epoch, First: epoch}, nil); err != nil {
		return nil, err
	}
	a.stays[owner.PlayerID] = &stay{epoch: epoch, token: hash}
	return &pb.GSCL_LOGIN_ACK{PlayerId: owner.PlayerID, Name: owner.Name, ResumeToken: token}, nil
}
