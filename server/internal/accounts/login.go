package accounts

import (
	"bytes"
	"errors"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// maxRaces is how often a login starts over because another came first.
const maxRaces = 8

var (
	errBadCredentials = packets.Errorf(packets.BadCredentials, "the name or the secret is wrong")
	errNameTaken      = packets.Errorf(packets.BadCredentials, "that name is taken; if the account is yours, the secret is wrong")
	errContested      = packets.Errorf(packets.Busy, "too many logins to this account at once")
)

// A finder finds or makes the account that an anonymous connection has a right to.
type finder func(*user.Turn) (procs.Account, error)

func (a *Accounts) login(t *user.Turn, req *pb.CLGS_LOGIN_REQ) (*pb.GSCL_LOGIN_ACK, error) {
	// The shard that had the connection before has found its account already.
	if account, found := builtin.Turn(t).Proof().(procs.Account); found {
		if ack, err := a.begin(t, account); !errors.Is(err, procs.ErrOwnerChanged) {
			return ack, err
		}
	} else if err := builtin.Turn(t).GoHome(0, nil); err != nil {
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
		account, err := find(t)
		if err == nil {
			ack, err = a.begin(t, account)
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
	return func(t *user.Turn) (account procs.Account, err error) {
		lookUp := procs.FindAccount{NameKey: names.Key(name)}
		found, err := user.Await(t, lookUp)
		if err == nil && len(found) == 0 && req.Create {
			account, err = a.create(t, name, s)
			if !errors.Is(err, procs.ErrNameTaken) {
				return account, err
			}
			// Either the name is held or looks like another, or another login has just created the account.
			found, _ = user.Await(t, lookUp)
			if len(found) > 0 {
				err = nil
			}
		}
		switch {
		case err != nil:
			return account, err
		case len(found) == 0:
			return account, a.throttle.fail(t, errBadCredentials)
		}
		err = a.open(t, &found[0], s)
		if req.Create && errors.Is(err, errBadCredentials) {
			err = errNameTaken
		}
		return found[0], err
	}, err
}

// open fails unless the secret may log in to the account.
func (a *Accounts) open(t *user.Turn, account *procs.Account, s *secret) error {
	if s.password == "" {
		// A device key cannot be guessed. So the right one is never throttled, and a wrong one does not count
		// against the account.
		if err := s.check(t, "", account.DeviceHash); err != nil {
			return a.throttle.fail(t, err)
		}
		return a.throttle.countLogin(t, entrance{player: account.PlayerID})
	}
	byPassword := entrance{player: account.PlayerID, password: true}
	if err := a.throttle.allowLogin(t, byPassword); err != nil {
		return err
	}
	if err := a.checkPassword(t, account, s); err != nil {
		return err
	}
	if err := a.checkTokenOnly(account); err != nil {
		return err
	}
	noteAddress(t, account)
	return a.throttle.countLogin(t, byPassword)
}

func (a *Accounts) checkPassword(t *user.Turn, account *procs.Account, s *secret) error {
	return a.throttle.guess(t, account, func() error { return s.check(t, account.PasswordHash, nil) })
}

// noteAddress records that the turn's address has given the account's correct password.
func noteAddress(t *user.Turn, account *procs.Account) {
	digest := addressDigest(t, account.PlayerID)
	if len(account.UsualAddresses) == 0 || !bytes.Equal(account.UsualAddresses[0], digest) {
		_, _ = user.Await(t, procs.NoteAddress{PlayerID: account.PlayerID, Address: digest}) // the next login tries again
	}
}

func (a *Accounts) create(t *user.Turn, name string, s *secret) (procs.Account, error) {
	if err := s.checkLength(); err != nil {
		return procs.Account{}, err
	}
	account, err := a.signUp(t, func() (procs.Account, error) {
		passwordHash, deviceHash, err := s.hash(t)
		if err != nil {
			return procs.Account{}, err
		}
		return user.Await(t, procs.CreateAccount{
			Name: name, NameKey: names.Key(name), NameShape: new(names.Shape(name)), KeyShape: new(names.KeyShape(name)),
			PasswordHash: passwordHash, DeviceHash: deviceHash,
		})
	})
	if err == nil && s.password != "" {
		noteAddress(t, &account)
	}
	return account, err
}

// signUp runs a function that makes an account, within the limit of the turn's address.
func (a *Accounts) signUp(t *user.Turn, create func() (procs.Account, error)) (account procs.Account, err error) {
	err = a.throttle.signUp(t, func() error {
		account, err = create()
		if errors.Is(err, procs.ErrNamesUnshaped) {
			// If only a few imported names lack shapes, index them now. After an upgrade there are many, and
			// tendNames indexes them in the background.
			if more, failure := shapeNames(t); failure == nil && !more {
				account, err = create()
			}
		}
		return explainUnshaped(err)
	})
	return account, err
}

// begin takes the player from its owner under a new login.
func (a *Accounts) begin(t *user.Turn, account procs.Account) (*pb.GSCL_LOGIN_ACK, error) {
	id := account.PlayerID
	if err := builtin.Turn(t).GoHome(id, account); err != nil {
		return nil, err
	}
	owner := procs.Ownership{PlayerID: id, Name: account.Name, Epoch: account.Epoch, ServerID: account.ServerID}
	if _, err := a.takeOver(t, owner, nil); err != nil {
		return nil, err
	}
	if account.ServerID != "" { // the player may have changed its name there meanwhile
		now, err := user.Await(t, procs.OwnAccount{PlayerID: id})
		if errors.Is(err, procs.ErrNotFound) {
			return nil, procs.ErrOwnerChanged
		} else if err != nil {
			return nil, err
		}
		account.Name = now.Name
	}
	token, hash := newToken(id)
	epoch, err := user.Await(t, procs.BeginLoginChecked{
		PlayerID: id, SeenEpoch: owner.Epoch, ServerID: a.shard.NodeID(), TokenHash: hash[:], TokenSeconds: a.tokenSeconds(),
		SeenPasswordHash: account.PasswordHash, SeenDeviceHash: account.DeviceHash,
	})
	if err != nil {
		return nil, err
	}
	if _, err := builtin.Turn(t).Enter(session.Login{Player: id, Name: account.Name, Epoch: epoch, First: epoch}, nil); err != nil {
		if account.Unplayed {
			discard(t, id, epoch, err)
		}
		return nil, err
	}
	*a.sessions.Peek(id) = sessionState{epoch: epoch, token: hash}
	return &pb.GSCL_LOGIN_ACK{PlayerId: id, Name: account.Name, ResumeToken: token}, nil
}

// discard removes a new account if its first login has failed because the game refused it.
func discard(t *user.Turn, player, epoch int64, why error) {
	switch packets.CodeOf(why) {
	case "", packets.Internal, packets.Busy, packets.Unavailable, packets.OutcomeUnknown, packets.Replaced, packets.Kicked:
		return // the game did not refuse it, so the client may try again
	}
	if _, err := user.Await(t, procs.DiscardAccount{PlayerID: player, Epoch: epoch}); err != nil {
		t.Log().Warn().Err(err).Int64("player", player).Msg("a new account that the game refused was not removed")
	}
}
