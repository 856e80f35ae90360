package engine

import (
	"errors"

	"github.com/lamina-mmo/lamina/packets"
)

// The refusals that the engine itself gives.
var (
	errInternal       error = packets.Errorf(packets.Internal, "the server failed to handle this request")
	errAbandoned            = packets.Errorf(packets.OutcomeUnknown, "the server stopped before the turn had ended")
	errTasksFull            = packets.Errorf(packets.Busy, "the user layer is overloaded or has stopped")
	errOverloaded           = packets.Errorf(packets.Busy, "the server is behind with requests")
	errMailboxFull          = packets.Errorf(packets.Busy, "too many requests are waiting")
	errCallsFull            = packets.Errorf(packets.Busy, "the database is overloaded")
	errPoolFull             = packets.Errorf(packets.Busy, "too much work is waiting")
	errNotLoggedIn          = packets.Errorf(packets.NotLoggedIn, "log in first")
	errDisabled             = packets.Errorf(packets.Disabled, "an operator has switched this request off")
	errLoggedIn             = packets.Errorf(packets.BadRequest, "this connection is logged in already")
	errResendRefused        = packets.Errorf(packets.OutcomeUnknown, "too many requests are waiting, and this one may have run before")
	errUnanswered           = packets.Errorf(packets.OutcomeUnknown, "another server may have run the request, and has not answered")
	errUnsavedAhead         = packets.Errorf(packets.Unavailable, "the player's earlier writes are not stored yet")
	errTooMuchUnsaved       = packets.Errorf(packets.Unavailable, "too many of the player's writes wait for the database")
	errAskerGaveUp          = packets.Errorf(packets.Unavailable, "the server that asked has given up waiting")
	errFlooded              = packets.Errorf(packets.Busy, "the player is getting more messages than it can take")
	errLeaving              = packets.Errorf(packets.Unavailable, "the player is leaving this server")
	errGone                 = packets.Errorf(packets.Unavailable, "the connection has closed")
	errStopping             = packets.Errorf(packets.Unavailable, "the server is stopping")
	errUnstorable           = packets.Errorf(packets.BadRequest, "a string holds a character that cannot be stored, such as NUL")

	closeReplaced = packets.Errorf(packets.Replaced, "this account has logged in elsewhere")
	closeResumed  = packets.Errorf(packets.Unavailable, "another connection has taken the player meanwhile; resume again")
	closeStopping = packets.Errorf(packets.ShuttingDown, "the server is stopping")
	closeNoLogin  = packets.Errorf(packets.LoginTimeout, "no login in time")
	closeFlooded  = packets.Errorf(packets.MailboxFull, "the client keeps sending while its requests wait")
	closeDropped  = packets.Errorf(packets.Idle, "the connection dropped and was not resumed")
)

// blameText turns the database's complaint about a NUL, in text or in JSON, into
// a refusal. Any client can put one in a string, so it is no fault of the server.
func blameText(err error) error {
	failure, ok := errors.AsType[interface {
		error
		SQLState() string
	}](err)
	if ok && packets.RefusalOf(err) == nil && (failure.SQLState() == "22021" || failure.SQLState() == "22P05") {
		return errUnstorable
	}
	return err
}
