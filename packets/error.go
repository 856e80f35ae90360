package packets

import (
	"errors"
	"fmt"
)

// Codes that answer a request. A game adds its own.
const (
	BadRequest     = "BAD_REQUEST"
	BadCredentials = "BAD_CREDENTIALS"
	NotLoggedIn    = "NOT_LOGGED_IN"
	NotFound       = "NOT_FOUND"
	Busy           = "BUSY"         // overloaded; the request did not run
	RateLimited    = "RATE_LIMITED" // sent too fast; the request did not run
	Unavailable    = "UNAVAILABLE"  // the database or the center is out of reach
	ServerFull     = "SERVER_FULL"
	Disabled       = "DISABLED"        // an operator has switched the packet off; the request did not run
	StaleSeq       = "STALE_SEQ"       // resent too late; the request did not run again
	SeqReused      = "SEQ_REUSED"      // a different request has used this seq; this one did not run
	OutcomeUnknown = "OUTCOME_UNKNOWN" // a write may or may not have been stored
	Internal       = "INTERNAL"        // a fault in the server, which its log describes
)

// Codes that close a connection. BadRequest, RateLimited and ServerFull do too.
const (
	VersionMismatch  = "VERSION_MISMATCH"
	Replaced         = "REPLACED"
	Kicked           = "KICKED"
	Banned           = "BANNED"
	LoggedOut        = "LOGGED_OUT"
	ShuttingDown     = "SHUTTING_DOWN"
	Idle             = "IDLE"
	HandshakeTimeout = "HANDSHAKE_TIMEOUT"
	LoginTimeout     = "LOGIN_TIMEOUT"
	FrameTooLarge    = "FRAME_TOO_LARGE"
	BacklogFull      = "BACKLOG_FULL"
	MailboxFull      = "MAILBOX_FULL"

	TooManyConnections = "TOO_MANY_CONNECTIONS" // from one address
	BuffersFull        = "BUFFERS_FULL"         // the server's buffers are full, and this connection held much of them
	OriginRefused      = "ORIGIN_REFUSED"       // the web page may not connect
	BadProxyHeader     = "BAD_PROXY_HEADER"     // a balancer sent none, or a malformed one
	TLSFailed          = "TLS_FAILED"           // a handshake or a record was bad
	TLSStalled         = "TLS_STALLED"          // a handshake kept others waiting
)

// An Error is a refusal that the other side is meant to see.
type Error struct {
	Code    string // for programs, such as "NOT_FOUND"
	Message string // for people
}

// Errorf returns a refusal with the given code.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Message == "" {
		return e.Code
	}
	return e.Code + ": " + e.Message
}

// Refusal returns the code and the message. An error of any type that has this
// method reaches the client; those that sqlgen writes have it.
func (e *Error) Refusal() (code, message string) { return e.Code, e.Message }

// Is reports whether target is an *Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// RefusalOf returns the refusal that err is or wraps, or nil if there is none.
func RefusalOf(err error) *Error {
	refusal, ok := errors.AsType[interface {
		error
		Refusal() (code, message string)
	}](err)
	if !ok {
		return nil
	}
	code, message := refusal.Refusal()
	return &Error{Code: code, Message: message}
}

// CodeOf returns the code of the refusal in err, or "" if there is none.
func CodeOf(err error) string {
	if refusal := RefusalOf(err); refusal != nil {
		return refusal.Code
	}
	return ""
}
