package user

import "github.com/lamina-mmo/lamina/internal/engine"

// A SessionState is a value for each player that, unlike a feature's state, is never loaded again. So it survives
// a panic, and it follows the player to another server. It is not stored, and starts afresh after a new login,
// a crash, or a drop that outlasts account.linger. Use it for things such as a combo or a short cooldown.
type SessionState[S any] struct {
	state    engine.SessionState
	registry *Registry
}

// NewSessionState adds a session state, which starts as the zero S. The name identifies it to other
// servers, so it must be unique. Names that start with "lamina." are the framework's.
//
// The value moves as JSON, once the player's last turn on the old server has ended. So only its exported
// fields follow the player, and two versions of a game may differ in which fields they have. A player's
// session states may have 256 KiB in all. One that does not fit is logged, and starts afresh.
func NewSessionState[S any](r *Registry, name string) *SessionState[S] {
	s := &SessionState[S]{engine.SessionState{Name: name, New: func() any { return new(S) }}, r}
	r.inner().AddSessionState(&s.state)
	return s
}

// Of returns the value of the turn's player.
func (s *SessionState[S]) Of(t *Turn) *S { return t.inner().SessionState(&s.state).(*S) }

// Peek returns the value of any player who is on this shard, or nil if the player has none yet.
func (s *SessionState[S]) Peek(player int64) *S {
	value, _ := s.registry.inner().Shard().Players.SessionState(&s.state, player).(*S)
	return value
}

// A LeaveReason says why a player's session on this server ends. It is a string.
type LeaveReason = engine.LeaveReason

// The reasons for leaving.
const (
	LeftByLogout   LeaveReason = engine.LeftByLogout   // the client has logged out
	LeftByTimeout  LeaveReason = engine.LeftByTimeout  // its connection dropped, and it has not come back in time
	LeftByMove     LeaveReason = engine.LeftByMove     // the same login goes on, usually on another server
	LeftByNewLogin LeaveReason = engine.LeftByNewLogin // the account has logged in anew
	LeftByShutdown LeaveReason = engine.LeftByShutdown // this server is closing; the client may yet resume on another
	LeftByKick     LeaveReason = engine.LeftByKick     // an operator has kicked or banned it, or the game has called [Turn.Leave]
)

// Leaving returns why the turn's player is leaving this server, or "" if it is not. Call it in [Feature.OnLeave].
func (t *Turn) Leaving() LeaveReason { return t.inner().Leaving() }
