package user

import (
	"errors"

	"github.com/lamina-mmo/lamina/packets"
)

// The refusals that the layer itself gives.
var (
	errInternal       error = packets.Errorf(packets.Internal, "the server failed to handle this request")
	errTasksFull            = packets.Errorf(packets.Busy, "the user layer is overloaded or has stopped")
	errOverloaded           = packets.Errorf(packets.Busy, "the server is behind with requests")
	errMailboxFull          = packets.Errorf(packets.Busy, "too many requests are waiting")
	errCallsFull            = packets.Errorf(packets.Busy, "the database is overloaded")
	errPoolFull             = packets.Errorf(packets.Busy, "too much work is waiting")
	errClusterBusy          = packets.Errorf(packets.Busy, "too many requests between servers are waiting")
	errNotLoggedIn          = packets.Errorf(packets.NotLoggedIn, "log in first")
	errDisabled             = packets.Errorf(packets.Disabled, "an operator has switched this request off")
	errLoggedIn             = packets.Errorf(packets.BadRequest, "this connection is logged in already")
	errStaleSeq             = packets.Errorf(packets.StaleSeq, "seq is more than %d behind the highest one", resendWindow)
	errAnswerGone           = packets.Errorf(packets.StaleSeq, "a request with this seq has been answered, and that answer is no longer kept")
	errSeqReused            = packets.Errorf(packets.SeqReused, "a different request has used this seq; give each request its own")
	errAnswerLost           = packets.Errorf(packets.OutcomeUnknown, "this request has run before, and its answer is lost")
	errResendRefused        = packets.Errorf(packets.OutcomeUnknown, "too many requests are waiting, and this one may have run before")
	errUnanswered           = packets.Errorf(packets.OutcomeUnknown, "another server may have run the request, and has not answered")
	errUnsavedAhead         = packets.Errorf(packets.Unavailable, "the player's earlier writes are not stored yet")
	errTooMuchUnsaved       = packets.Errorf(packets.Unavailable, "too many of the player's writes wait for the database")
	errAskerGaveUp          = packets.Errorf(packets.Unavailable, "the server that asked has given up waiting")
	errFlooded              = packets.Errorf(packets.Busy, "the player is getting more messages than it can take")
	errUnreachable          = packets.Errorf(packets.Unavailable, "the rest of the cluster is out of reach")
	errUnconfirmed          = packets.Errorf(packets.Unavailable, "another server has not answered")
	errOffline              = packets.Errorf(packets.NotFound, "no such player is online")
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

// transient reports whether what failed with err may succeed if tried again.
func transient(err error) bool {
	switch packets.CodeOf(err) {
	case packets.Busy, packets.Unavailable, packets.OutcomeUnknown:
		return true
	}
	return false
}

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
