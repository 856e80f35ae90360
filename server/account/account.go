// Package account is what a game needs to let players in with the tokens of its
// own or a platform's sign-in. See VerifyToken in server.Game.
package account

import "context"

// An Identity is a person as a studio's own or a platform's sign-in knows them.
// Each has one account.
type Identity struct {
	Issuer  string // who vouches, such as "steam"
	Subject string // their id there, which never changes
	Name    string // optional: for a new account, if the login gives none
}

// A TokenVerifier says whose a login's token is. It runs on a goroutine of its
// own, so it may call a web service; ctx ends after 10 s. An error with a code,
// such as BAD_CREDENTIALS, reaches the client; any other is logged.
type TokenVerifier func(ctx context.Context, token string) (Identity, error)
