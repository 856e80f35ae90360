package accounts

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// A resume token is its player's id and 24 secret bytes. Only its hash is kept.
	tokenBytes = 32
	idBytes    = 8
	saltBytes  = 16
)

type tokenHash = [sha256.Size]byte

var (
	errDeadToken = packets.Errorf(packets.BadCredentials, "the resume token is not valid; log in again")
	errHungUp    = packets.Errorf(packets.Unavailable, "the connection has closed")
	errOvertaken = packets.Errorf(packets.Unavailable, "another connection has taken the player meanwhile; resume again")
)

func newToken(player int64) ([]byte, tokenHash) {
	token := make([]byte, tokenBytes)
	binary.BigEndian.PutUint64(token, uint64(player))
	rand.Read(token[idBytes:])
	return token, sha256.Sum256(token)
}

// A resumption is one RESUME in progress.
type resumption struct {
	*pb.CLGS_RESUME_REQ
	player int64
	used   tokenHash
}

// nextToken derives the token that follows the used one. The database keeps the first salt that it is offered
// for a token, so all resumes with that token give the client the same next one, in whatever order they run.
func (r resumption) nextToken(salt []byte) ([]byte, tokenHash) {
	mac := hmac.New(sha256.New, r.ResumeToken)
	mac.Write(salt)
	token := slices.Concat(r.ResumeToken[:idBytes], mac.Sum(nil)[:tokenBytes-idBytes])
	return token, sha256.Sum256(token)
}

// offerToken returns a new salt, and the hash of the token that it gives.
func (r resumption) offerToken() (salt, hash []byte) {
	salt = make([]byte, saltBytes)
	rand.Read(salt)
	_, next := r.nextToken(salt)
	return salt, next[:]
}

func (r resumption) answer(token []byte, next session.Continuation) *pb.GSCL_RESUME_ACK {
	return &pb.GSCL_RESUME_ACK{
		PlayerId: r.player, ResumeToken: token,
		Complete: next.Complete || next.NeedsGoodbye, Replayed: next.Replayed, NeedsGoodbye: next.NeedsGoodbye,
	}
}

func (a *Accounts) resume(t *user.Turn, req *pb.CLGS_RESUME_REQ) (*pb.GSCL_RESUME_ACK, error) {
	if len(req.ResumeToken) != tokenBytes {
		return nil, errDeadToken
	}
	r := resumption{req, int64(binary.BigEndian.Uint64(req.ResumeToken)), sha256.Sum256(req.ResumeToken)}
	if err := builtin.Turn(t).GoHome(r.player, nil); err != nil {
		return nil, err
	}
	if s := a.sessionOf(r.player); s != nil && (r.used == s.token || r.used == s.previous) {
		if s.revoked {
			return nil, errDeadToken
		}
		// If the session cannot go on here, for whatever reason, the database decides below.
		if ack, err := a.reattach(t, r, s); err == nil {
			return ack, nil
		}
	}
	for range maxRaces {
		switch ack, err := a.restore(t, r); {
		case queue.IsResumed(err):
			return nil, errOvertaken
		case !errors.Is(err, procs.ErrOwnerChanged):
			return ack, err
		}
	}
	return nil, errContested
}

// reattach resumes a player that is still on this server.
func (a *Accounts) reattach(t *user.Turn, r resumption, s *sessionState) (*pb.GSCL_RESUME_ACK, error) {
	offered, offeredHash := r.offerToken()
	salt, err := user.Await(t, procs.RotateToken{
		PlayerID: r.player, Epoch: s.epoch, UsedHash: r.used[:], NewHash: offeredHash, Salt: offered, TokenSeconds: a.tokenSeconds(),
	})
	token, hash := r.nextToken(salt)
	if writes.Transient(err) {
		// Play goes on without the database. The used token is good either way.
		token, hash = r.ResumeToken, r.used
	} else if err != nil {
		return nil, err
	}
	here, _ := a.shard.Players.Get(r.player)
	next, err := builtin.Turn(t).Reattach(r.player, s.epoch, r.LastPush, s.mayHaveMissed(r.used[:], here), s.farewell(r.used[:]))
	if err != nil {
		return nil, err
	}
	switch {
	case hash != r.used:
		s.previous = r.used
	case hash != s.token:
		s.previous = s.token // The database still takes it, and the client has it if this resume is an abandoned attempt.
	}
	s.token, s.unrotated, s.missedPushes = hash, hash == r.used, !next.Complete
	s.repeated = !bytes.Equal(salt, offered)
	return r.answer(token, next), nil
}

// restore resumes a player from the database.
func (a *Accounts) restore(t *user.Turn, r resumption) (*pb.GSCL_RESUME_ACK, error) {
	found, err := user.Await(t, procs.FindToken{PlayerID: r.player, TokenHash: r.used[:]})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errDeadToken
	}
	if err := a.throttle.countLogin(t, entrance{player: r.player}); err != nil {
		return nil, err
	}
	if !builtin.Turn(t).Connection().Open {
		return nil, errHungUp
	}
	owner := found[0]
	old, err := a.takeOver(t, owner, r.used[:])
	if err != nil {
		return nil, err
	}
	if !builtin.Turn(t).Connection().Open {
		return nil, errHungUp // its client may have resumed elsewhere by now, and must not be disconnected there
	}
	offered, offeredHash := r.offerToken()
	row, err := user.Await(t, procs.ResumeLogin{
		PlayerID: r.player, SeenEpoch: owner.Epoch, ServerID: a.shard.NodeID(),
		UsedHash: r.used[:], NewHash: offeredHash, Salt: offered, TokenSeconds: a.tokenSeconds(),
	})
	if err != nil {
		return nil, err
	}
	login := session.Login{Player: r.player, Name: owner.Name, Epoch: row.Epoch, First: row.Login}
	from := &session.Resumption{LastPush: r.LastPush, Stored: row.StoredSeqs, Handover: old.GetHandover(), Missed: old.GetIncomplete()}
	if len(from.Handover) == 0 && len(from.Stored) > 0 {
		if from.Digests, err = storedDigests(t, login, from.Stored[0]); err != nil {
			return nil, err
		}
	}
	next, err := builtin.Turn(t).Enter(login, from)
	if packets.CodeOf(err) == packets.Replaced {
		return nil, errOvertaken // If a new login has taken the player, the next attempt finds the token dead.
	} else if err != nil {
		return nil, err
	}
	token, hash := r.nextToken(row.TokenSalt)
	*a.sessions.Peek(r.player) = sessionState{epoch: row.Epoch, token: hash, previous: r.used, repeated: !bytes.Equal(row.TokenSalt, offered), missedPushes: !next.Complete}
	return r.answer(token, next), nil
}

// storedDigests reads which requests a login's receipts belong to.
func storedDigests(t *user.Turn, login session.Login, fromSeq int64) (map[uint32][]byte, error) {
	rows, err := user.Await(t, procs.StoredRequests{PlayerID: login.Player, Login: login.First, FromSeq: fromSeq})
	digests := make(map[uint32][]byte, len(rows))
	for _, row := range rows {
		if len(row.Request) > 0 {
			digests[uint32(row.Seq)] = row.Request
		}
	}
	return digests, err
}
